"""`fourfold stage`: one step, as `dvc repro` calls it."""

import atexit
import gc
import os
import sys
from argparse import ArgumentParser, Namespace

from fourfold.errors import FourfoldError
from fourfold.paths import find_root

from ..tasks.graph import RESULTS, STEPS
from .run import hide_prefect_console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("step", choices=["fetch", "configure", *STEPS, RESULTS])
    parser.add_argument("name", nargs="?", default="", help="the pipeline, or data set to fetch")


def run(arguments: Namespace) -> None:
    if not arguments.name and arguments.step != RESULTS:
        raise FourfoldError(f"Name the pipeline: fourfold stage {arguments.step} NAME")
    # Importing large libraries makes many objects and little garbage.
    gc.set_threshold(100_000)
    if os.environ.get("PREFECT_API_URL") and arguments.step != RESULTS:
        hide_prefect_console()
        from ..flows.stage import record_stage

        record_stage(find_root(), arguments.step, arguments.name)
        return
    from ..tasks.runner import run_stage

    run_stage(find_root(), arguments.step, arguments.name)
    if "DVC_STAGE" in os.environ:
        _exit_at_once()


def _exit_at_once() -> None:
    """Skip freeing the libraries. That takes up to a second, in which an edit would go unseen."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
