"""`fourfold verify`: whether a model can be made again, byte for byte."""

from argparse import ArgumentParser, Namespace

from fourfold.core.console import say
from fourfold.core.errors import listing
from fourfold.core.paths import PipelinePaths, find_root


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the pipeline")


def run(arguments: Namespace) -> int:
    from fourfold.params.loading import chosen_pipelines, load_params

    from ..tasks.commands.verify import verify
    from ..tasks.machinery.lock import project_lock

    root = find_root()
    params = load_params(root)
    (name,) = chosen_pipelines(params, [arguments.name])
    with project_lock(root):
        found = verify(PipelinePaths(root, name), params.pipelines[name].data.path)
    if found.different_files:
        say(f"\n{name} does not match: {listing(found.different_files)}.")
        say(f"The first step whose output differs is {found.first_different_step}.")
    else:
        say(f"\n{name} matches: the rebuilt bundle and metrics.json are the same, byte for byte.")
    if found.changes:
        say("Since the build:\n" + "\n".join(f"  {change}" for change in found.changes))
    elif found.different_files:
        say(
            "The data, settings, code, libraries and processor are the same. "
            "If `dvc status` lists the pipeline, its build was unfinished or edited."
        )
    return 1 if found.different_files else 0
