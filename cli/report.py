"""`fourfold report`: the results beside the baselines, and the page."""

import argparse
import os
import sys
import webbrowser

from fourfold.core.paths import PipelinePaths, find_root
from fourfold.evaluation.results import summary_text
from fourfold.params.loading import chosen_pipelines, load_params


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pipelines", nargs="*", metavar="PIPELINE", help="by default, all")
    parser.add_argument("--no-open", action="store_true", help="only print the results")


def run(arguments: argparse.Namespace) -> None:
    root = find_root()
    names = chosen_pipelines(load_params(root), arguments.pipelines)
    chosen = [PipelinePaths(root, name) for name in names]
    if not arguments.pipelines:
        chosen = [paths for paths in chosen if paths.evaluation.is_file()] or chosen
    print(
        "\n\n\n".join(
            f"{summary_text(paths)}\n\nReport: {os.path.relpath(paths.report)}" for paths in chosen
        )
    )
    if not arguments.no_open and _can_show_pages():
        for paths in chosen:
            webbrowser.open(paths.report.as_uri())


def _can_show_pages() -> bool:
    """Without a display, Python would start a text browser that takes over the terminal."""
    return sys.platform != "linux" or any(
        os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    )
