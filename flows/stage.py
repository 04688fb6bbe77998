"""Recording a stage of `dvc repro` on a Prefect server."""

from pathlib import Path

import httpx
from prefect import flow

from fourfold.core.console import say

from ..tasks.machinery.runner import run_stage
from .api import unreachable
from .logs import log_to_prefect
from .runs import mark_run
from .steps import as_task


def record_stage(root: Path, step: str, name: str) -> None:
    """The stage runs once, and succeeds or fails by itself, whatever becomes of the server."""
    finished = []

    @flow(name="stage", flow_run_name=f"{step}@{name}", persist_result=False)
    def stage_flow() -> None:
        mark_run(root)
        with log_to_prefect():
            as_task(f"{step}@{name}", lambda: finished.append(run_stage(root, step, name)))

    problem = unreachable()
    if not problem:
        try:
            return stage_flow()
        except httpx.HTTPError:
            problem = "The Prefect server stopped answering."
    say(f"{problem} This stage goes unrecorded there.")
    if not finished:
        run_stage(root, step, name)
