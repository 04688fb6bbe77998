"""Recording a stage of `dvc repro` on a Prefect server."""

from functools import partial
from pathlib import Path

from prefect import flow

from fourfold.console import say

from ..tasks.runner import run_stage
from .api import unreachable
from .logs import log_to_prefect
from .steps import as_task


@flow(name="stage", flow_run_name="{step}@{name}", persist_result=False)
def stage_flow(root: str, step: str, name: str) -> None:
    with log_to_prefect():
        as_task(f"{step}@{name}", partial(run_stage, Path(root), step, name))


def record_stage(root: Path, step: str, name: str) -> None:
    if problem := unreachable():
        say(f"{problem} This stage runs unrecorded.")
        run_stage(root, step, name)
    else:
        stage_flow(str(root), step, name)
