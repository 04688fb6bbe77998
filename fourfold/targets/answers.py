"""A model's answers beside the truth, and their scores for the rows and their resamples at once."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .resampling import Samples, interval, share_interval
from .stakes import effective

Json = dict[str, Any]
LOWER_IS_BETTER = frozenset(
    {"loss", "log_loss", "pinball", "cost", "mse", "rmse", "mae", "mase", "smape"}
)


@dataclass(frozen=True)
class Answers:
    """Each type of target has a subclass, with a method for each of its metrics."""

    truth: np.ndarray
    scores: np.ndarray  # probabilities, or values
    chosen: np.ndarray  # what was decided on, in the truth's form
    # Of a false positive and a false negative: for all rows, or (rows, 2).
    prices: tuple[float, float] | np.ndarray = (1.0, 1.0)
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: np.ndarray) -> Self:
        parts = {name: x[rows] for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **parts)

    def weighed(self, samples: Samples) -> Samples:
        return (
            samples if self.weights is None else replace(samples, weights=effective(self.weights))
        )

    def tally(self, holds: np.ndarray) -> tuple[float, float]:
        """Of how many rows something holds, and of how many in all, counted as equal rows."""
        weights = np.ones(len(self)) if self.weights is None else effective(self.weights)
        return float(weights[holds].sum()), float(weights.sum())

    def losses(self) -> np.ndarray:
        """Each row's log loss, or its squared error."""
        raise NotImplementedError

    def are_right(self) -> np.ndarray:
        return self.chosen == self.truth

    def score(self, metric: str) -> float:
        """NaN where it has no meaning, as ROC AUC on one class."""
        return float(self.resampled(metric, Samples.whole(len(self)))[0])

    def resampled(self, metric: str, samples: Samples) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return getattr(self, metric)(self.weighed(samples))

    def estimate(self, metric: str, samples: Samples) -> Json:
        """A score with its 95% interval."""
        scores = self.resampled(metric, samples)
        if metric == "accuracy" and samples.is_of_single_rows:
            return share_entry(*self.tally(self.are_right()))
        return entry(scores[0], interval(scores))


def cost(metric: str, score: Any) -> Any:
    """A score turned so that lower is better."""
    return score if metric in LOWER_IS_BETTER else -score


def entry(value: float, ends: tuple[float, float] | None = None) -> Json:
    # Resamples of rows without one mistake are all alike, which is no proof of certainty.
    low, high = ends if ends and ends[0] < ends[1] else (math.nan, math.nan)
    figures = {"value": value, "low": low, "high": high}
    return {key: float(f"{x:.6g}") if math.isfinite(x) else None for key, x in figures.items()}


def share_entry(hits: float, rows: float) -> Json:
    return entry(hits / rows, share_interval(hits, rows)) if rows else entry(math.nan)
