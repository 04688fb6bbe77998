"""How much each of some rows counts, and what its mistakes cost, where rows differ in that."""

from dataclasses import dataclass, replace

import numpy as np

from .decision import Prices


@dataclass(frozen=True)
class Stakes:
    weights: np.ndarray | None = None
    prices: np.ndarray | None = None  # (rows, 2): of a false positive and a false negative
    source: Prices | None = None  # of those prices

    def take(self, rows: np.ndarray) -> Stakes:
        weights, prices = (None if x is None else x[rows] for x in (self.weights, self.prices))
        return replace(self, weights=weights, prices=prices)


EVEN = Stakes()


def effective(weights: np.ndarray) -> np.ndarray:
    """Scaled to add up to as many equal rows as would tell as much (Kish, 1965)."""
    weights = weights.astype(np.float64)
    return weights * (weights.sum() / (weights @ weights or 1))


def drawn_by_weight(weights: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Equal rows that stand for these, at even steps along `order`, where like rows adjoin."""
    ends = effective(weights)[order].cumsum()
    count = max(round(ends[-1]), 1)
    return order[np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)]
