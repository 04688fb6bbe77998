"""Pull, refresh, run what is stale, gate, release, push."""

from functools import partial
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Completed

from fourfold.core.paths import PipelinePaths

from ..tasks.commands.refresh import refresh, snapshots_of
from ..tasks.commands.release import Verdict, release
from ..tasks.machinery.lock import project_lock
from ..tasks.machinery.versioning import has_remote, pull, push
from .logs import log_to_prefect
from .runs import mark_run
from .steps import as_task, publish
from .train import build


@flow(name="retrain", flow_run_name="retrain {name}", persist_result=False)
def retrain_flow(root: str, name: str) -> State[Any]:
    """Bring a pipeline up to date, and release its model if it passes the gate."""
    project = Path(root).resolve()
    paths = PipelinePaths(project, name)
    mark_run(project)
    with log_to_prefect(), project_lock(project):
        as_task("pull", partial(pull, project))
        for snapshot in snapshots_of(paths):
            as_task(f"refresh@{snapshot.name}", partial(refresh, paths, snapshot))
        build(project, [name])
        verdict = as_task(f"release@{name}", partial(_gate, paths))
        if has_remote(project):
            as_task("push", partial(push, project))
    outcome = "Released" if verdict.released else "HeldBack" if verdict.held else "Unchanged"
    return Completed(name=outcome, message=f"{verdict.headline} {verdict.reason}")


def _gate(paths: PipelinePaths) -> Verdict:
    verdict = release(paths)
    publish("gate", paths.name, verdict.markdown)
    return verdict
