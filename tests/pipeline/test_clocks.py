"""When schedules fall due, as worked out by the code of Prefect's server."""

import asyncio
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from fourfold.flows.clocks import check_clocks, clock
from prefect.server.schemas import schedules as server

from fourfold.core.errors import FourfoldError
from fourfold.params.loading import load_params
from fourfold.params.schedules import Schedule

YEAR = datetime.now().year + 1
PARAMS = """\
pipelines:
  risk: {data: {path: risk.csv, target: label}, model: {kind: ann}}
schedules:
  nightly: {retrain: risk, cron: "%s"}
"""


def due(every, zone, start, days):
    made = clock(Schedule(retrain="risk", every=every, timezone=zone))
    if made.rrule:
        times = server.RRuleSchedule(rrule=made.rrule, timezone=zone)
    else:
        times = server.IntervalSchedule(
            interval=made.interval, anchor_date=made.anchor_date, timezone=zone
        )
    start = start.replace(tzinfo=ZoneInfo(zone))
    found = asyncio.run(times.get_dates(start=start, end=start + timedelta(days, seconds=-1)))
    return [datetime.fromtimestamp(each.timestamp(), ZoneInfo(zone)) for each in found]


def last_sunday(month):
    last = datetime(YEAR, month, 31)
    return last - timedelta(last.isoweekday() % 7)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("minutes", [15, 45, 60, 90, 360, 1440])
def test_an_interval_counts_from_local_midnight_in_both_seasons(zone, minutes):
    for month in (1, 7):
        times = due(f"{minutes}m", zone, datetime(YEAR, month, 10), 1)
        assert [each.hour * 60 + each.minute for each in times] == list(range(0, 1440, minutes))


def test_the_days_on_which_the_clocks_change():
    def hours(every, month):
        return [each.hour for each in due(every, "Europe/Berlin", last_sunday(month), 1)]

    assert hours("6h", 3) == hours("6h", 10) == [0, 6, 12, 18]
    assert hours("2h", 3) in ([0, stand_in, *range(4, 24, 2)] for stand_in in (1, 3))
    assert hours("2h", 10) == [*range(0, 24, 2)]


def test_other_intervals_run_on_across_midnight():
    times = due("7h", "Europe/Berlin", datetime(YEAR, 7, 1), 7)
    local = [each.replace(tzinfo=None) for each in times]
    assert len(local) == 24
    assert not any((each - datetime(2024, 1, 1)) % timedelta(hours=7) for each in local)
    weekly = due("1w", "Europe/Berlin", datetime.now(UTC), 364)
    assert {f"{each:%u %H:%M}" for each in weekly} == {"1 00:00"}


def check(root, cron):
    (root / "params.yaml").write_text(PARAMS % cron)
    schedules = load_params(root).schedules  # a schedule that can't run stops no training
    check_clocks(root, schedules)


@pytest.mark.parametrize("cron", ["0 2 */2 * 1", "0 2 * * L5", "0 22-2 * * sat-sun", "0 0 29 2 *"])
def test_what_prefect_runs_is_accepted(tmp_path, cron):
    check(tmp_path, cron)


@pytest.mark.parametrize(
    "cron",
    ["0 2 LW * *", "0 2 * * 5L", "0 0 30 2 *", "0 2 1 * 1#2", "0 5-5 * * *", "R(0-5) 2 * * *"],
)
def test_what_it_would_not_run_as_written_is_refused(tmp_path, cron):
    with pytest.raises(FourfoldError, match=r"params.yaml:4: schedules.nightly.cron is .* Prefect"):
        check(tmp_path, cron)
