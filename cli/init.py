"""`fourfold init`: a new git and DVC project."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.disk import add_lines, write_json, write_text
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PARAMS

from ..tasks.graph import PIN, dvc_yaml

EXAMPLES = ("starter", "textbook", "classic", "forecast", "empty")

_IGNORED = {
    ".gitignore": [
        "/.fourfold/",
        "/.venv/",
        "/dvc_plots/",
        "/predictions.*",
        "!/data/",
        "/data/**",
        "!/data/**/",  # DVC doesn't look for its files in a folder that git ignores
        "!/data/**/*.dvc",
        "!/data/**/.gitignore",
        "/data/processed/",
    ],
    # Predictions, reports and plots hold rows of the data, so git gets the scores alone.
    "artifacts/.gitignore": ["/*/*", "!/*/metrics.json"],
    ".dvcignore": [".DS_Store", "Thumbs.db", ".partial-*", "__pycache__/", "/.venv/"],
}
# Git must get these, though a repository around the project may have a rule against their names.
_NEEDED = ("dvc.lock", PIN, "artifacts/", "releases/")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="made if it doesn't exist")
    parser.add_argument(
        "--example",
        choices=EXAMPLES,
        default="starter",
        help="starter (the default) needs no download; textbook has well-known recipes; "
        "classic has Fourfold's defaults on the same data; forecast has a series; "
        "empty is for your own data",
    )


def run(arguments: Namespace) -> None:
    create_project(arguments.folder, arguments.example)
    say(f"Made the {arguments.example} project in {arguments.folder}. Next:\n")
    if arguments.folder.resolve() != Path.cwd():
        say(f"  cd {shlex.quote(str(arguments.folder))}")
    if arguments.example == "empty":
        say("  fourfold add NAME --data PATH --target COLUMN")
    say("  dvc repro")


def template(name: str) -> str:
    return (Path(__file__).parent / "examples" / name).read_text(encoding="utf-8")


def example_params(example: str) -> str:
    from fourfold.params.schema import SCHEMA_FILE

    text = template(f"{example}.yaml")
    return f"# yaml-language-server: $schema={SCHEMA_FILE}\n{text}"


def create_project(folder: Path, example: str) -> None:
    from fourfold.params.schema import SCHEMA_FILE, params_schema

    from ..tasks.machinery.fingerprint import refresh_pin
    from ..tasks.machinery.git import commit, is_ignored
    from ..tasks.machinery.plot_template import TEMPLATE_FILE, add_template
    from ..tasks.machinery.versioning import initialise

    root = folder.expanduser().resolve()
    if root.is_file():
        raise FourfoldError(f"{folder} is a file. Name a folder for the project.")
    for name in (PARAMS, "dvc.yaml"):
        if (root / name).exists():
            raise FourfoldError(f"{folder} already has a {name}. Choose another folder.")
    root.mkdir(parents=True, exist_ok=True)
    _enter_repository(root)
    initialise(root)
    hidden = [name for name in _NEEDED if is_ignored(root, name) and not (root / name).exists()]
    add_lines(root / ".gitignore", [f"!/{name}" for name in hidden])
    for name, patterns in _IGNORED.items():
        add_lines(root / name, patterns)
    texts = {PARAMS: example_params(example), "dvc.yaml": dvc_yaml()}
    if not (root / "prefect.yaml").exists():
        texts["prefect.yaml"] = template("prefect.yaml")
    for name, text in texts.items():
        write_text(root / name, text)
    write_json(root / SCHEMA_FILE, params_schema())
    refresh_pin(root)
    add_template(root)
    (root / "data" / "raw").mkdir(parents=True, exist_ok=True)
    # `dvc exp` needs a first commit.
    files = [*texts, *_IGNORED, SCHEMA_FILE, PIN, TEMPLATE_FILE, ".dvc/config", ".dvc/.gitignore"]
    try:
        commit(root, "Start a Fourfold project", files)
    except FourfoldError as error:  # a hook may refuse, or a merge be under way
        say(f"{error}\nThe project is ready, but commit its files before you use `dvc exp`.")


def _enter_repository(root: Path) -> None:
    from ..tasks.machinery.git import git, is_ignored, require_unlocked, work_tree

    top = work_tree(root)
    if top and top != root and is_ignored(root, ".dvc/config"):
        say(f"The git repository in {top} ignores this folder, so the project gets its own.")
        top = None
    if not top:
        git(root, "init", "--quiet")
    require_unlocked(root)
    if top and top != root:
        say(f"The project is part of the git repository in {top}, and gets a commit there.")
