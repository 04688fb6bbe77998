"""`fourfold run`: the Prefect driver."""

import logging
import os
from argparse import ArgumentParser, Namespace
from functools import partial
from importlib import import_module

from fourfold.core.console import say
from fourfold.core.paths import PipelinePaths, find_root


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("pipelines", nargs="*", metavar="PIPELINE", help="by default, all")
    parser.add_argument("--force", action="store_true", help="rerun steps that are up to date")


def run(arguments: Namespace) -> None:
    from fourfold.params.loading import chosen_pipelines, load_params

    root = find_root()
    params = load_params(root)
    names = chosen_pipelines(params, arguments.pipelines)

    from ..tasks.configure import edited_sections
    from ..tasks.machinery.lock import project_lock
    from ..tasks.machinery.runner import closing_table
    from ..tasks.machinery.versioning import stale_stages

    with project_lock(root):
        edits = [edited_sections(PipelinePaths(root, n), params.pipelines[n]) for n in names]
        edited = set().union(*edits)
        # With nothing to do and no server to tell, starting one would only cost seconds.
        is_wanted = edited or arguments.force or os.environ.get("PREFECT_API_URL")
        if not is_wanted and not stale_stages(root, *arguments.pipelines):
            say(f"Everything is up to date.\n{closing_table(root, names)}")
            return
        hide_prefect_console()
        from ..flows.api import prefect_api

        may_train = not edited or not edited <= {"evaluate", "export"}
        with prefect_api(root, meanwhile=partial(_import_libraries, may_train)):
            from ..flows.train import train_flow

            train_flow(str(root), arguments.pipelines, arguments.force)


def _import_libraries(may_train: bool) -> None:
    """What the run is likely to need, and would otherwise wait for step by step."""
    from fourfold.training.runtime import load_tensorflow

    if may_train:
        load_tensorflow(lean=True)
        import_module("fourfold.tasks.baselines")
    for module in ("flows.train", "tasks.evaluate"):
        import_module(f"fourfold.{module}")


def hide_prefect_console() -> None:
    """Call before Prefect is imported. The steps speak for themselves, and the UI has the rest."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")
    logging.raiseExceptions = False  # or each line that a lost server misses prints an error
