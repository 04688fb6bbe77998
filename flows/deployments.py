"""The entries under `schedules` as Prefect deployments."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from prefect import serve
from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType

from fourfold.params.schedules import Schedule

from .retrain import retrain_flow
from .score import score_flow


def _deployment(root: Path, name: str, schedule: Schedule) -> Any:
    parameters: dict[str, Any] = {"root": str(root), "name": schedule.pipeline}
    if schedule.score:
        parameters |= schedule.model_dump(include={"inputs", "outputs", "retrain_on_drift"})
    if interval := schedule.interval:
        # Counted from a fixed midnight, so that a restart neither skips a run nor shifts them.
        midnight = datetime(2024, 1, 1, tzinfo=ZoneInfo(schedule.timezone))
        clock = Interval(interval, anchor_date=midnight, timezone=schedule.timezone)
    else:
        clock = Cron(str(schedule.cron), timezone=schedule.timezone)
    # A team's server may hold a `nightly` from each of its projects.
    project = re.sub(r"[^\w-]", "-", root.name)
    return (score_flow if schedule.score else retrain_flow).to_deployment(
        name=f"{project}-{name}",
        schedule=clock,
        parameters=parameters,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def serve_schedules(root: Path, schedules: dict[str, Schedule]) -> None:
    """Start each run when it is due, one at a time, until the process is stopped."""
    deployments = [_deployment(root, name, schedule) for name, schedule in schedules.items()]
    serve(*deployments, limit=1, print_starting_message=False)
