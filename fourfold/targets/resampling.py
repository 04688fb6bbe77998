"""The bootstrap, as one matrix product.

Every metric is a function of sums over rows. Rows are dealt into blocks and summed once, and a
resample is a count for each block, so a thousand resamples cost little more than one score.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

RESAMPLES = 2000
MOST_BLOCKS = 1000
Z_95 = 1.959964


@dataclass(frozen=True)
class Samples:
    """The rows as they are (sample 0), then any resamples of them."""

    blocks: np.ndarray  # (rows,) each row's block
    counts: np.ndarray  # (samples, blocks) how often each block is drawn
    is_of_single_rows: bool = True  # and not of groups
    weights: np.ndarray | None = None  # (rows,)

    @classmethod
    def whole(cls, rows: int) -> Samples:
        return cls(np.zeros(rows, np.intp), np.ones((1, 1)))

    @classmethod
    def bootstrap(
        cls, rows: int, groups: np.ndarray | None = None, resamples: int = RESAMPLES
    ) -> Samples:
        """Rows of one group aren't independent, so they are drawn together."""
        units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        unit_count = int(units.max()) + 1
        size = min(unit_count, MOST_BLOCKS)
        blocks = (np.random.default_rng(0).permutation(unit_count) % size)[units]
        return cls(blocks, _drawn_counts(size, resamples), groups is None)

    def take(self, rows: np.ndarray) -> Samples:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, blocks=self.blocks[rows], weights=weights)

    def _weighed(self, values: np.ndarray | None) -> np.ndarray | None:
        if self.weights is None:
            return values
        return self.weights if values is None else self.weights * values

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of a value over each sample's rows: (samples,)."""
        return self.counts @ np.bincount(self.blocks, self._weighed(values), self.counts.shape[1])

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / self.total(np.ones(len(values)))

    def total_by(self, labels: np.ndarray, count: int, values: np.ndarray | None) -> np.ndarray:
        """The same sum, or the number of rows, for each label: (samples, count)."""
        values = self._weighed(values)
        cells = np.bincount(self.blocks * count + labels, values, self.counts.shape[1] * count)
        return self.counts @ cells.reshape(-1, count)


@lru_cache(maxsize=8)
def _drawn_counts(blocks: int, resamples: int) -> np.ndarray:
    draws = np.random.default_rng(1).integers(blocks, size=(resamples, blocks))
    return np.array([np.ones(blocks), *(np.bincount(draw, minlength=blocks) for draw in draws)])


def interval(scores: np.ndarray) -> tuple[float, float] | None:
    """The middle 95% of a score's resamples, or None where the rows give it no value."""
    resampled = scores[1:][np.isfinite(scores[1:])]
    if not np.isfinite(scores[0]) or not len(resampled):
        return None
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)


def share_interval(hits: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share. Unlike the bootstrap's, it has a width at 0 and 1."""
    squared = Z_95**2
    middle = (hits + squared / 2) / (rows + squared)
    reach = (squared * (hits * (rows - hits) / rows + squared / 4)) ** 0.5 / (rows + squared)
    return max(0.0, middle - reach), min(1.0, middle + reach)
