"""The entries under `schedules` as Prefect deployments."""

from pathlib import Path
from typing import Any

from prefect import serve
from prefect.types.entrypoint import EntrypointType

from fourfold.params.schedules import FOR_SCORING, Schedule

from .clocks import clock
from .ownership import clear_leftovers, label
from .retrain import retrain_flow
from .score import score_flow


def _deployment(root: Path, name: str, schedule: Schedule) -> Any:
    parameters: dict[str, Any] = {"root": str(root), "name": schedule.pipeline}
    if schedule.score:
        parameters |= schedule.model_dump(include=set(FOR_SCORING), exclude_defaults=True)
    return (score_flow if schedule.score else retrain_flow).to_deployment(
        name=f"{label(root)}-{name}",
        schedule=clock(schedule),
        parameters=parameters,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def serve_schedules(root: Path, schedules: dict[str, Schedule], *, is_own_server: bool) -> None:
    """Start each run when it is due, one at a time, until the process is stopped."""
    deployments = [_deployment(root, name, schedule) for name, schedule in schedules.items()]
    kept = {(each.entrypoint, each.name) for each in deployments}
    clear_leftovers(root, kept, is_own_server=is_own_server)
    if deployments:
        serve(*deployments, limit=1, print_starting_message=False)
