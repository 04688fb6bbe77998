"""The scores of answers that are classes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .answers import Answers
from .resampling import Samples

SMALLEST_PROBABILITY = 1e-7  # float32 outputs can't tell smaller ones from 0
_MOST_POOLED = 2_000_000


# A ranking score is no sum over rows. These give its value and how far one more copy of each row
# would move it (for ROC AUC, DeLong's components), and the resamples add those moves up.
Ranking = Callable[[np.ndarray, np.ndarray, Any], tuple[float, np.ndarray]]


def _roc_auc(positive: np.ndarray, scores: np.ndarray, weights: Any) -> tuple[float, np.ndarray]:
    ranks, hits, misses = ranked_counts(positive, scores, weights)
    positives, negatives = hits.sum(), misses.sum()
    negatives_below = 1 - (misses.cumsum() - misses / 2) / negatives
    positives_above = (hits.cumsum() - hits / 2) / positives
    area = float(hits @ negatives_below / positives)
    moves = (negatives_below - area) / positives, (positives_above - area) / negatives
    return area, np.where(positive, moves[0][ranks], moves[1][ranks])


def _average_precision(
    positive: np.ndarray, scores: np.ndarray, weights: Any
) -> tuple[float, np.ndarray]:
    ranks, hits, misses = ranked_counts(positive, scores, weights)
    flagged = (hits + misses).cumsum()
    precision = hits.cumsum() / flagged
    average = float(hits @ precision / hits.sum())
    raises = (hits * (1 - precision) / flagged)[::-1].cumsum()[::-1]
    lowers = (hits * precision / flagged)[::-1].cumsum()[::-1]
    return average, np.where(
        positive, (precision - average + raises)[ranks], -lowers[ranks]
    ) / hits.sum()


def ranked_counts(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's rank among the distinct scores, best first, and each rank's two counts."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    each = 1 if weights is None else weights
    return ranks, np.bincount(ranks, positive * each), np.bincount(ranks, ~positive * each)


class ClassAnswers(Answers):
    """`scores` is (rows, classes). Of two classes, scores are those of the second."""

    def losses(self) -> np.ndarray:
        return log_losses(self.scores[np.arange(len(self)), self.truth])

    def counts(self, samples: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each sample and class: the rows rightly given it, truly in it, and given it."""
        classes = self.scores.shape[1]
        return (
            samples.total_by(self.truth, classes, self.are_right()),
            samples.total_by(self.truth, classes, None),
            samples.total_by(self.chosen, classes, None),
        )

    def rankings(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each class that is scored against the rest: which rows have it, and their scores."""
        for label in [1] if self.scores.shape[1] == 2 else np.unique(self.truth):
            yield self.truth == label, self.scores[:, label]

    def pooled(self) -> tuple[np.ndarray, np.ndarray]:
        """All rankings end to end, for a curve."""
        step = 1 + self.scores.size // _MOST_POOLED
        positive, scores = zip(*((a[::step], b[::step]) for a, b in self.rankings()), strict=True)
        return np.concatenate(positive), np.concatenate(scores)

    def claims(self) -> tuple[np.ndarray, np.ndarray]:
        """Which statements came true, and their probabilities. Of many, the likeliest class's."""
        if self.scores.shape[1] == 2:
            return self.pooled()
        return self.scores.argmax(axis=1) == self.truth, self.scores.max(axis=1)

    def accuracy(self, samples: Samples) -> np.ndarray:
        return samples.mean(self.are_right())

    def balanced_accuracy(self, samples: Samples) -> np.ndarray:
        right, actual, _ = self.counts(samples)
        return np.nanmean(right / actual, axis=1)

    def f1(self, samples: Samples) -> np.ndarray:
        right, actual, given = self.counts(samples)
        each = 2 * right / (actual + given)
        return np.nan_to_num(each[:, 1]) if right.shape[1] == 2 else np.nanmean(each, axis=1)

    def log_loss(self, samples: Samples) -> np.ndarray:
        return samples.mean(self.losses())

    def cost(self, samples: Samples) -> np.ndarray:
        prices = np.broadcast_to(self.prices, (len(self), 2))[np.arange(len(self)), self.truth]
        return samples.mean(prices * ~self.are_right())

    def roc_auc(self, samples: Samples) -> np.ndarray:
        return self._ranked(_roc_auc, samples)

    def average_precision(self, samples: Samples) -> np.ndarray:
        return self._ranked(_average_precision, samples)

    def _ranked(self, ranking: Ranking, samples: Samples) -> np.ndarray:
        total, count, moves = 0.0, 0, np.zeros(len(self))
        for positive, scores in self.rankings():
            if positive.any() and not positive.all():
                value, move = ranking(positive, scores, samples.weights)
                total, count, moves = total + value, count + 1, moves + move
        shifts = samples.total(moves)
        return np.clip((total + shifts - shifts[0]) / (count or np.nan), 0, 1)


def log_losses(chances_of_the_truth: np.ndarray) -> np.ndarray:
    """A row with no finite answer counts as given no chance."""
    return -np.log(np.fmax(chances_of_the_truth, SMALLEST_PROBABILITY))
