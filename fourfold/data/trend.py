"""What keeps an amount's members on course beyond their training rows."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import take
from ..targets.target import Target
from .examples import Examples, Layout

_MOST_CELLS = 5_000_000
_PENALTY = 0.02  # a row, on all columns but the time, which so gets what they share with it
_NO_CEILING = 1e30


@dataclass(frozen=True)
class Trend:
    """A line in time. Members learn what it leaves, since trees and bins stop at their last row.

    Time is scaled as any number is, so the line bends towards level once it has gone on for a
    little longer than the training rows span.
    """

    slopes: np.ndarray  # for each feature, and 0 for all but the time

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.slopes[:, None]


def trend_of(layout: Layout, examples: Examples, place: int) -> Trend | None:
    target, truth = layout.targets[place], examples.truths[place]
    if (column := layout.number_places.get(target.trend or "")) is None:
        return None
    rows = np.flatnonzero(target.known(truth))
    rows = rows[:: 1 + len(rows) * layout.features // _MOST_CELLS]
    weights = np.ones(len(rows)) if examples.weights is None else examples.weights[rows]
    features = take(examples.inputs["features"], rows).astype(np.float64)
    features -= np.average(features, 0, weights)
    # A tenth of the mean is added under a logarithm, or the zeros would set the slope.
    goal = target.logits(truth[rows] + 0.1)
    weighted = features.T * (weights / weights.sum())
    penalties = np.where(np.arange(layout.features) == column, 1e-9, _PENALTY)
    slopes = np.linalg.solve(weighted @ features + np.diag(penalties), weighted @ goal)
    return Trend(np.where(np.arange(layout.features) == column, slopes, 0))


def ceiling_of(target: Target, truth: np.ndarray) -> float:
    """The largest logit. Through an exponential, one far-out input could give any amount."""
    if target.activation != "exponential":
        return _NO_CEILING
    return float(target.logits(2 * np.nanmax(truth, initial=1.0, keepdims=True))[0])
