"""What a forecast reads, and how much of it. It is settled from the rows that a fit learns from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.wording import in_words
from ..data.rows import Rows
from ..files.cells import cell_hashes
from ..params.forecast import ForecastSettings
from .clock import DAY, WEEK
from .panel import Panel, Subject
from .seasons import found_seasons

_YEAR = 365.25 * DAY
_USUAL_WINDOW, _LONGEST_SEASON, _LONGEST_LONG_SEASON = 1100, 1440, 2100
# Each cycle of the calendar, and the parts of a date that say where in it a step lies.
_CALENDAR = {
    DAY: ("hour sine", "hour cosine", "time of day"),
    WEEK: ("weekday", "weekend"),
    _YEAR / 12: ("day of month",),
    _YEAR: ("season sine", "season cosine", "time of year"),
}


@dataclass(frozen=True)
class Design:
    subject: Subject
    season: int  # 1 if there is none
    long_season: int  # a multiple of the season, or 0
    window: int  # whole seasons
    calendar: list[str]
    past: list[str]  # the columns of which only the past is known
    fixed: list[str]  # those that are the same throughout each series
    is_never_negative: bool = False
    is_sparse: bool = False  # mostly zero, so that the mean is wanted and not the median
    usual_change: float = 1.0  # over a season,
    usual_ratio: float = 0.1  # and as a share of the series' level

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Design:
        return replace(cls(**stored), subject=Subject.from_json(stored["subject"]))

    @property
    def horizon(self) -> int:
        return self.subject.horizon

    @property
    def metric(self) -> str:
        return "rmse" if self.is_sparse else "mase"

    @property
    def least_history(self) -> int:
        """The values that some series must have for a forecast."""
        return min(max(self.season, 4), self.window)

    def floored(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(values, 0) if self.is_never_negative else values

    def with_sizes_of(self, panel: Panel) -> Design:
        panel = panel.take(panel.filled)
        values, lag = panel.values, min(self.season, len(panel) // 2)
        counts, same = np.bincount(panel.series), panel.series[lag:] == panel.series[:-lag]
        changes = np.abs(values[lag:] - values[:-lag]) * same
        change = np.bincount(panel.series[lag:], changes, len(counts)) / np.maximum(counts - lag, 1)
        level, varies = (
            np.bincount(panel.series, np.abs(values)) / np.maximum(counts, 1),
            change > 0,
        )
        sized = replace(
            self,
            is_never_negative=bool(values.min() >= 0),
            is_sparse=bool(np.mean(values == 0) > 0.5),
        )
        if not varies.any():
            return sized
        usual = np.median([change[varies], change[varies] / level[varies]], axis=1).tolist()
        return replace(sized, usual_change=usual[0], usual_ratio=usual[1])

    def in_words(self) -> str:
        seasons = [f"{each:,}" for each in (self.season, self.long_season) if each > 1]
        pattern = f"{'Seasons' if seasons[1:] else 'A season'} of {in_words(seasons or [''])} steps"
        return (
            f"{pattern if seasons else 'No season'}. "
            f"A forecast reads the last {self.window:,} steps."
            + " Most values are 0, so it forecasts their mean."
            * self.is_sparse
        )


def settle_design(
    subject: Subject, settings: ForecastSettings, rows: Rows, panel: Panel, cutoff: int
) -> Design:
    """Of the entries from the tick `cutoff` on, only their number counts, and not their values."""
    learnt = panel.before(cutoff)
    length = _usual_length(learnt)
    natural = [each for each in subject.clock.seasons if 2 * each <= _usual_length(panel)]
    if settings.season:
        natural = [settings.season, *natural] if settings.season > 1 else [1]
    elif not natural or natural[0] > _LONGEST_SEASON:
        natural = found_seasons(learnt) or [1]
    season, most = natural[0], min(_LONGEST_LONG_SEASON, 0.75 * length)
    long = next((s for s in natural if season < s <= most and s % season == 0), 0)
    wanted = max(14 * season, 4 * subject.horizon, 2 * long, 48)
    window = settings.window or max(min(wanted, 0.6 * length, _USUAL_WINDOW), long + season, 4)
    window = season * max(2, -int(-window // season))

    roles = {subject.target, subject.time, *subject.known}
    others = [name for name in rows.columns if name not in roles]
    fixed = [n for n in others if subject.series and _is_fixed(cell_hashes(rows[n]), learnt)]
    step = subject.clock.seconds or np.inf
    span = np.ptp(subject.clock.times(learnt.ticks[learnt.filled]))
    calendar = [
        part
        for cycle, parts in _CALENDAR.items()
        for part in parts
        if 3 * step <= cycle and span >= (2 if cycle == _YEAR else 6) * cycle
    ]
    past = [name for name in others if name not in fixed]
    design = Design(subject, season, long * (long < window), window, calendar, past, fixed)
    return design.with_sizes_of(learnt)


def _usual_length(panel: Panel) -> int:
    """Of the longer series."""
    return int(np.quantile(panel.ages[panel.latest], 0.9, method="higher"))


def _is_fixed(hashes: np.ndarray, panel: Panel) -> bool:
    own = hashes[panel.rows]
    return not ((own[1:] != own[:-1]) & (np.diff(panel.series) == 0)).any()
