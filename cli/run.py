"""`fourfold run`: the Prefect driver."""

import logging
import os
from argparse import ArgumentParser, Namespace
from importlib import import_module

from fourfold.core.console import say
from fourfold.core.paths import find_root


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("pipelines", nargs="*", metavar="PIPELINE", help="by default, all")
    parser.add_argument("--force", action="store_true", help="rerun steps that are up to date")


def run(arguments: Namespace) -> None:
    from fourfold.params.loading import chosen_pipelines, load_params

    root = find_root()
    names = chosen_pipelines(load_params(root), arguments.pipelines)

    from ..tasks.machinery.lock import project_lock
    from ..tasks.machinery.runner import closing_table
    from ..tasks.machinery.versioning import stale_stages

    with project_lock(root):
        # With nothing to do and no server to tell, starting one would only cost seconds.
        is_wanted = arguments.force or os.environ.get("PREFECT_API_URL")
        if not is_wanted and not stale_stages(root, *arguments.pipelines):
            say(f"Everything is up to date.\n{closing_table(root, names)}")
            return
        hide_prefect_console()
        from ..flows.api import prefect_api

        with prefect_api(root, meanwhile=_import_libraries):
            from ..flows.train import train_flow

            train_flow(str(root), arguments.pipelines, arguments.force)


def _import_libraries() -> None:
    """What nearly every run needs, and would otherwise wait for step by step."""
    from fourfold.training.runtime import load_tensorflow

    load_tensorflow(lean=True)
    for module in ("flows.train", "tasks.ingest", "tasks.baselines", "tasks.evaluate"):
        import_module(f"fourfold.{module}")


def hide_prefect_console() -> None:
    """Call before Prefect is imported. The steps speak for themselves, and the UI has the rest."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")
    logging.raiseExceptions = False  # or each line that a lost server misses prints an error
