"""`fourfold promote`, `releases` and `rollback`."""

import argparse

from fourfold.core.paths import PipelinePaths, find_root
from fourfold.params.loading import chosen_pipelines, load_params
from fourfold.releases.listing import releases_text
from fourfold.releases.store import Releases

from ..tasks.commands.rollback import rollback
from ..tasks.machinery.lock import project_lock


def add_releases_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the pipeline")


def add_rollback_arguments(parser: argparse.ArgumentParser) -> None:
    add_releases_arguments(parser)


def add_promote_arguments(parser: argparse.ArgumentParser) -> None:
    add_releases_arguments(parser)
    parser.add_argument(
        "--force", action="store_true", help="release it whatever the gate says, and record that"
    )


def run_promote(arguments: argparse.Namespace) -> int:
    from ..tasks.commands.release import release

    root = find_root()
    chosen_pipelines(load_params(root), [arguments.name])
    with project_lock(root):
        verdict = release(PipelinePaths(root, arguments.name), force=arguments.force)
    if verdict.released:
        print("To share it, commit releases/ to git and run `dvc push`.")
    if verdict.held:
        print(f"To release it all the same: fourfold promote {arguments.name} --force")
    return int(verdict.held)


def run_releases(arguments: argparse.Namespace) -> None:
    print(releases_text(_open(arguments.name)))


def run_rollback(arguments: argparse.Namespace) -> None:
    releases = _open(arguments.name)
    label = rollback(PipelinePaths(releases.root, releases.name))
    print(f"{releases.name}@released is release {label} again. To share that, commit releases/.")


def _open(name: str) -> Releases:
    """Releases need no valid settings, so a half-edited params.yaml can't block a rollback."""
    root = find_root()
    releases = Releases.open(root, name)
    if not releases.releases:
        chosen_pipelines(load_params(root), [name])
    return releases
