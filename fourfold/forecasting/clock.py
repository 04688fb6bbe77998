"""How a series counts time. Steps are numbered as ticks, so months and working days are even."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..core.errors import SettingError
from ..files.dates import to_moments, to_seconds

HOUR, DAY, WEEK = 3600, 86_400, 604_800
_MONTH_IN_DAYS = 30.44
_SPANS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
# A local midnight, given in UTC, reaches its own date with this, from Hawaii to New Zealand.
_TO_LOCAL_DATE = 13.5 * HOUR
_SLACK = {"number": 0.1, "second": 0.25, "day": 0.0, "month": 0.0}  # of a step
_REGULAR_SHARE = 0.9
_CLOSED_SHARE = 0.1  # of the busiest weekday's or hour's rows


@dataclass(frozen=True)
class Clock:
    """Times are numbers, or seconds since 1970. `step` and `phase` are in the `unit`."""

    unit: str  # number, second, day or month
    step: float = 1
    phase: float = 0
    lead: float = 0  # added to a time before its date is taken
    time_of_day: float = 0
    is_month_end: bool = False
    is_utc: bool = False
    cycle: int = 1  # the steps of a week, where some of them never have rows
    open_slots: list[int] = field(default_factory=lambda: [0])

    def positions(self, times: np.ndarray) -> np.ndarray:
        if self.unit in ("number", "second"):
            return times
        days = np.floor((times + self.lead) / DAY)
        return days if self.unit == "day" else _months(days).astype(np.float64)

    def counts(self, times: np.ndarray) -> np.ndarray:
        """Like ticks, but with the closed steps counted too."""
        return np.floor((self.positions(times) - self.phase) / self.step + 0.5).astype(np.int64)

    def is_open(self, times: np.ndarray) -> np.ndarray:
        return np.isin(self.counts(times) % self.cycle, self.open_slots)

    def ticks(self, times: np.ndarray) -> np.ndarray:
        turns, slots = np.divmod(self.counts(times), self.cycle)
        return turns * len(self.open_slots) + np.searchsorted(self.open_slots, slots)

    def times(self, ticks: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
        """`like` is a time of each tick's series, whose weekday or day of the month it keeps."""
        turns, ranks = np.divmod(ticks, len(self.open_slots))
        positions = (turns * self.cycle + np.take(self.open_slots, ranks)) * self.step
        positions = positions + (
            self.phase if like is None else self.positions(like) - self.counts(like) * self.step
        )
        if self.unit == "month":
            positions = self._days_in(positions.astype(np.int64), like)
        is_dated = self.unit in ("day", "month")
        return positions * DAY + self.time_of_day if is_dated else positions

    def _days_in(self, months: np.ndarray, like: np.ndarray | None) -> np.ndarray:
        last = _first_days(months + 1) - 1
        if self.is_month_end:
            return last
        days = np.zeros(1) if like is None else np.floor((like + self.lead) / DAY)
        return np.minimum(_first_days(months) + days - _first_days(_months(days)), last)

    def written(self, times: np.ndarray) -> np.ndarray:
        """As JSON can hold them."""
        if self.unit == "number":
            return times.astype(np.int64) if (times % 1 == 0).all() else times.round(9)
        is_fine = self.unit == "second" and self.step % 1
        unit = "ms" if is_fine else "s" if self.unit == "second" or self.time_of_day else "D"
        zone = "UTC" if self.is_utc and unit != "D" else "naive"
        return np.datetime_as_string(to_moments(times), unit, zone).astype(object)

    def shown(self, tick: int) -> str:
        return str(self.written(self.times(np.array([tick])))[0]).replace("T", " ")

    @property
    def seconds(self) -> float | None:
        """About how long a step is."""
        lengths = {"second": 1, "day": DAY, "month": _MONTH_IN_DAYS * DAY}
        return self.step * lengths[self.unit] if self.unit in lengths else None

    @property
    def seasons(self) -> list[int]:
        """The ticks of a day, a week and a year, as far as each is a whole number above 1."""
        if not (seconds := self.seconds):
            return [len(self.open_slots)] * (self.cycle > 1)
        if self.unit == "month":
            found = [12 / self.step]
        else:
            slots = np.array(self.open_slots) if self.cycle > 1 else np.arange(WEEK // seconds)
            week = len(slots) if WEEK % seconds == 0 else 0
            day = len(np.unique(slots % (DAY // seconds))) if DAY % seconds == 0 else 0
            found = [day, week, 52 * WEEK / seconds if seconds > WEEK else 52 * week]
        return sorted({int(each) for each in found if each > 1 and each % 1 == 0})

    def in_words(self) -> str:
        """As in "a step of 15 minutes"."""
        if self.unit == "number":
            return f"{self.step:g}"
        name, count = "month", self.step
        if self.unit != "month":
            seconds = self.seconds or 0
            name = next((name for name, span in _SPANS.items() if seconds % span == 0), "second")
            count = seconds / _SPANS[name]
        closed = f", for {len(self.open_slots):,} of a week's {self.cycle:,}" * (self.cycle > 1)
        return f"{count:g} {name}{'s' * (count != 1)}{closed}"


def settle_clock(
    times: np.ndarray, series: np.ndarray, *, is_dated: bool, is_utc: bool, is_midnight: bool
) -> Clock:
    """`is_midnight` says that times with a zone were written as midnights there."""
    order = np.lexsort((times, series))
    times, follows = times[order], np.diff(series[order]) == 0

    def gaps_by(clock: Clock) -> np.ndarray:
        gaps = np.diff(clock.positions(times))[follows]
        if not (gaps > 0).any():
            problem = "has only one time in each series. Check it, and forecast.series."
            raise SettingError("forecast.time", problem).mended_by(
                "forecast.time", "forecast.series"
            )
        return gaps[gaps > 0]

    clock = Clock("second" if is_dated else "number", is_utc=is_utc)
    if is_dated and np.median(_shortest(gaps_by(clock))) >= 20 * HOUR:
        clock = _by_date(clock, times, is_midnight)
        if (days := _shortest(gaps_by(clock))).min() >= 27 and np.ptp(days):
            is_last = np.diff(_months(clock.positions(times)[:, None] + [0, 1])) > 0
            clock = replace(clock, unit="month", is_month_end=bool(is_last.mean() > 0.5))
    gaps = gaps_by(clock)
    step = _step(_shortest(gaps), clock.unit)
    strays = np.abs(gaps / step - np.round(gaps / step)) > _SLACK[clock.unit]
    if strays.mean() > 1 - _REGULAR_SHARE:
        raise SettingError(
            "forecast.time",
            f"has no regular step: the likeliest is {replace(clock, step=step).in_words()}, and "
            f"{strays.mean():.0%} of the rows don't keep to it. Add the rows up by hour, day or "
            "month first, or number the steps.",
        )
    positions = clock.positions(times)
    offsets = (positions - positions[0] + step / 2) % step - step / 2
    phase = float(positions[0] + np.quantile(offsets, 0.5, method="lower")) % step
    return _with_slots(replace(clock, step=step, phase=phase), times)


def _shortest(gaps: np.ndarray) -> np.ndarray:
    """The gaps of one step. Missing rows make longer ones, and slips a few shorter ones."""
    short = np.quantile(gaps, 0.1, method="lower")
    return gaps[(gaps > short / 2) & (gaps < short * 1.5)]


def _step(gaps: np.ndarray, unit: str) -> float:
    step = float(np.quantile(gaps, 0.5, method="lower"))
    if unit == "number" and step % 1:
        return float(gaps.mean())
    if unit == "second" and np.mean(gaps == step) < 0.5:  # a logger's clock is never exact
        whole = np.flatnonzero(DAY % np.arange(1, DAY) == 0) + 1
        nearest = float(whole[np.abs(whole - step).argmin()])
        return nearest if abs(nearest - step) < 0.05 * step else round(step, 3) or step
    return step


def _by_date(clock: Clock, times: np.ndarray, is_midnight: bool) -> Clock:
    times_of_day = np.unique(times % DAY)
    follows_summer_time = len(times_of_day) == 2 and np.ptp(times_of_day) in (HOUR, DAY - HOUR)
    if is_midnight or follows_summer_time:
        return replace(clock, unit="day", lead=_TO_LOCAL_DATE)
    return replace(clock, unit="day", time_of_day=float(times_of_day[0]) * (len(times_of_day) == 1))


def _with_slots(clock: Clock, times: np.ndarray) -> Clock:
    """Weekends and nights without rows are no steps. Nor is there a month 202413."""
    counts, seconds = np.unique(clock.counts(times)), clock.seconds
    if not seconds:
        parts, is_yearly = counts % 100, counts[0] > 190_000 and counts[-1] < 220_000
        if clock.step == 1 and is_yearly and parts.min() >= 1 and parts.max() <= 53:
            last = next(each for each in (4, 12, 52, 53) if parts.max() <= each)
            return replace(clock, cycle=100, open_slots=[*range(1, last + 1)])
        return clock
    if seconds < 60 or DAY % seconds or np.ptp(times) < 3 * WEEK:
        return clock
    in_a_day = int(DAY // seconds)
    rows = np.bincount(counts % (7 * in_a_day), minlength=7 * in_a_day).reshape(7, in_a_day)
    days, hours = (each >= _CLOSED_SHARE * each.max() for each in (rows.sum(1), rows.sum(0)))
    if days.all() and hours.all():
        return clock
    return replace(
        clock, cycle=rows.size, open_slots=np.flatnonzero(np.outer(days, hours)).tolist()
    )


def are_repeated_hours(times: np.ndarray) -> bool:
    """Whether the clocks of some one place went through each of these times twice."""
    from zoneinfo import ZoneInfo, available_timezones

    moments = to_moments(np.unique(times)).tolist()
    return any(
        all(zone.utcoffset(each) > zone.utcoffset(each.replace(fold=1)) for each in moments)  # pyright: ignore[reportOperatorIssue, reportOptionalOperand]
        for zone in map(ZoneInfo, available_timezones())
    )


def _months(days: np.ndarray) -> np.ndarray:
    return days.astype(np.int64).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _first_days(months: np.ndarray) -> np.ndarray:
    return to_seconds(months.astype("datetime64[M]")) / DAY
