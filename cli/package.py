"""`fourfold package`: a folder that serves a model, in a container or without."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.errors import listing
from fourfold.releases.locate import MODEL_HELP, load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=True,
        help="a new folder, or an earlier package to bring up to date",
    )


def run(arguments: Namespace) -> None:
    from fourfold.serving.package import write_package

    manifest, folder = load(arguments.model).manifest, arguments.output.expanduser()
    if kept := write_package(manifest, folder):
        say(f"Kept your {listing(kept)}. Delete a file to have it written again.")
    say(f"Packaged {arguments.model} (model {manifest.id}) in {folder}.")
    say(f"No image is built yet. {folder / 'README.md'} says how to build and run one.")
