"""`fourfold stage`: one step, as `dvc repro` calls it."""

import atexit
import gc
import os
import sys
from argparse import ArgumentParser, Namespace

from fourfold.core.errors import FourfoldError, listing, suggestion
from fourfold.core.paths import find_root

from ..tasks.graph import RESULTS, STEPS, VERSIONS
from ..tasks.machinery.dvc_file import update_dvc_file
from .run import hide_prefect_console

_STEPS = (VERSIONS, "fetch", "configure", *STEPS, RESULTS)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("step", help=", ".join(_STEPS))
    parser.add_argument("name", nargs="?", default="", help="the pipeline, or data set to fetch")


def run(arguments: Namespace) -> None:
    root = find_root()
    # This comes first, since an old dvc.yaml may name a step that is gone.
    if (altered := update_dvc_file(root)) and "DVC_STAGE" in os.environ:
        raise FourfoldError(
            f"This version of Fourfold has changed the stages {listing(altered)}, and DVC had "
            "already read the old ones. Run `dvc repro` again."
        )
    if arguments.step not in _STEPS:
        raise FourfoldError(f"'{arguments.step}' is no step. {suggestion(arguments.step, _STEPS)}")
    is_named = arguments.step not in (VERSIONS, RESULTS)
    if is_named and not arguments.name:
        raise FourfoldError(f"Name the pipeline: fourfold stage {arguments.step} NAME")
    # Importing large libraries makes many objects and little garbage.
    gc.set_threshold(100_000)
    if os.environ.get("PREFECT_API_URL") and is_named:
        hide_prefect_console()
        from ..flows.stage import record_stage

        record_stage(root, arguments.step, arguments.name)
        return
    from ..tasks.machinery.runner import run_stage

    run_stage(root, arguments.step, arguments.name)
    if "DVC_STAGE" in os.environ:
        _exit_at_once()


def _exit_at_once() -> None:
    """Skip freeing the libraries. That takes up to a second, in which an edit would go unseen."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
