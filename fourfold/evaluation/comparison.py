"""Whether one model beats another on the same rows, by a paired bootstrap."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.wording import METRIC_NAMES, figure
from ..targets.answers import Answers, cost
from ..targets.resampling import Z_95, Samples, interval

# With fewer rows the bootstrap finds differences that aren't there.
FEWEST_ROWS = 30
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Comparison:
    """`low` and `high` bound `score - other` with 95% confidence."""

    metric: str
    rows: int
    score: float
    other: float
    low: float
    high: float
    of: str = "test"  # which rows

    @property
    def outcome(self) -> Literal["wins", "ties", "loses", "undecided"]:
        if self.rows < FEWEST_ROWS or not np.isfinite(self.low):
            return "undecided"
        margin = _ROUNDING * abs(self.other)
        if self.low <= margin and self.high >= -margin:
            return "ties"
        return "wins" if cost(self.metric, self.low) < 0 else "loses"

    @property
    def is_no_worse(self) -> bool:
        return self.outcome != "undecided" and cost(self.metric, self.score - self.other) <= 0

    @property
    def evidence(self) -> str:
        # A verdict must not hang on digits that aren't shown.
        finer = 0
        if self.outcome in ("wins", "loses"):
            nearest = min(abs(self.low), abs(self.high))
            finer = sum(self._written(nearest, more) == self._written(0, more) for more in range(3))
        score, other = (self._written(each, finer) for each in (self.score, self.other))
        scores = (
            f"{METRIC_NAMES[self.metric]} {score} against {other} on {self.rows:,} {self.of} rows"
        )
        if self.outcome == "undecided":
            return scores
        low, high = (self._written(end, finer, signed=True) for end in (self.low, self.high))
        return f"{scores} (95% interval of the difference: {low} to {high})"

    def _written(self, value: float, finer: int, *, signed: bool = False) -> str:
        return figure(value, like=min(self.score, self.other, key=abs), signed=signed, finer=finer)


def compare(metric: str, answers: Answers, other: Answers, samples: Samples) -> Comparison:
    """Both are scored on the same resamples, so the luck of the rows cancels out."""
    ours, theirs = answers.resampled(metric, samples), other.resampled(metric, samples)
    return compare_resampled(metric, len(answers), ours, theirs)


def compare_resampled(metric: str, rows: int, ours: np.ndarray, theirs: np.ndarray) -> Comparison:
    gaps, low, high = ours - theirs, np.nan, np.nan
    if ends := interval(gaps):
        # Percentiles alone call a gap real that a few rows make. The normal interval doesn't.
        gap, reach = float(gaps[0]), Z_95 * float(np.nanstd(gaps[1:]))
        low = min(ends[0], gap - reach) if gap > 0 else ends[0]
        high = max(ends[1], gap + reach) if gap < 0 else ends[1]
    return Comparison(metric, rows, float(ours[0]), float(theirs[0]), low, high)
