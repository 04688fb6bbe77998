"""When each schedule falls due. Prefect keeps the time, so Prefect checks it."""

import asyncio
import re
from datetime import datetime, timedelta
from math import gcd
from pathlib import Path
from zoneinfo import ZoneInfo

from prefect import schedules as prefect
from prefect.server.schemas.schedules import CronSchedule

from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PARAMS
from fourfold.params.document import Document
from fourfold.params.schedules import CRON_EXAMPLE, Schedule

# Intervals count from a fixed midnight, so that a restart neither skips a run nor shifts them.
_MONDAY = datetime(2024, 1, 1)
# The server steps through a rule from its start each time, which is too slow for shorter ones.
_SHORTEST_RULE = timedelta(minutes=5)
# Prefect accepts these, but draws `R` anew at each look, and reads `5-5` as `*`.
_MISREAD = re.compile(r"\br\b|\b0*(\w+)-0*\1\b", re.IGNORECASE)


def clock(schedule: Schedule) -> prefect.Schedule:
    interval, zone = schedule.interval, ZoneInfo(schedule.timezone)
    if interval is None:
        return prefect.Cron(str(schedule.cron), timezone=zone.key)
    winter, summer = (_MONDAY.replace(month=month, tzinfo=zone) for month in (1, 7))
    clock_change = timedelta(seconds=gcd(3600, int(summer.timestamp() - winter.timestamp())))
    if interval < _SHORTEST_RULE or not clock_change % interval:
        # Prefect counts an interval in elapsed time, and a rule on the local clock.
        return prefect.Interval(interval, anchor_date=winter, timezone=zone.key)
    seconds = round(interval.total_seconds())
    step = timedelta(seconds=seconds)
    start = _MONDAY + (datetime.now(zone).replace(tzinfo=None) - _MONDAY) // step * step
    rule = f"DTSTART:{start:%Y%m%dT%H%M%S}\nRRULE:FREQ=SECONDLY;INTERVAL={seconds}"
    return prefect.RRule(rule, timezone=zone.key)


def _fault(cron: str) -> str | None:
    if found := _MISREAD.search(cron):
        return f"Prefect would misread '{found[0]}'"
    try:
        times = CronSchedule(cron=cron, timezone="UTC")
    except ValueError:
        return "Prefect can't read it"
    try:
        asyncio.run(times.get_dates(1))
    except ValueError:
        return "Prefect finds no such day"
    return None


def check_clocks(root: Path, schedules: dict[str, Schedule]) -> None:
    for name, schedule in schedules.items():
        if schedule.cron and (fault := _fault(schedule.cron)):
            line = Document(root).line(("schedules", name, "cron"))
            raise FourfoldError(
                f"{PARAMS}:{line}: schedules.{name}.cron is {schedule.cron!r}, but {fault}. "
                f"{CRON_EXAMPLE}"
            )
