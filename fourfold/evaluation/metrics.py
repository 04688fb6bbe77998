"""Scores, each computed for the rows and for all their resamples at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .resampling import Samples

SMALLEST_PROBABILITY = 1e-7  # float32 outputs can't tell smaller ones from 0

HIGHER_IS_BETTER = {
    "accuracy": True,
    "balanced_accuracy": True,
    "roc_auc": True,
    "average_precision": True,
    "f1": True,
    "log_loss": False,
    "cost": False,
    "mse": False,
    "rmse": False,
    "mae": False,
    "r2": True,
}
CLASS_METRICS = ("accuracy", "balanced_accuracy", "roc_auc", "average_precision", "f1", "log_loss")
VALUE_METRICS = ("mse", "rmse", "mae", "r2")


@dataclass(frozen=True)
class Answers:
    """A model's answers beside the truth."""

    targets: np.ndarray
    predicted: np.ndarray  # (rows, classes) probabilities, or (rows,) values
    chosen: np.ndarray  # the classes decided on, or the values again
    prices: tuple[float, float] = (1.0, 1.0)  # of a false positive and a false negative

    def take(self, rows: np.ndarray) -> "Answers":
        return Answers(self.targets[rows], self.predicted[rows], self.chosen[rows], self.prices)


def score(name: str, targets: np.ndarray, predicted: np.ndarray) -> float:
    """Score probabilities or values. NaN where it has no meaning, as ROC AUC on one class."""
    predicted = np.asarray(predicted, np.float64)
    chosen = predicted.argmax(axis=1) if predicted.ndim == 2 else predicted
    return score_answers(name, Answers(np.asarray(targets), predicted, chosen))


def score_answers(name: str, answers: Answers) -> float:
    return float(score_samples(name, answers, Samples.whole(len(answers.targets)))[0])


def score_samples(name: str, answers: Answers, samples: Samples) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return _METRICS[name](answers, samples)


def class_counts(answers: Answers, samples: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each sample and class: the rows rightly given it, truly in it, and given it."""
    classes = answers.predicted.shape[1]
    return (
        samples.total_by(answers.targets, classes, answers.chosen == answers.targets),
        samples.total_by(answers.targets, classes, None),
        samples.total_by(answers.chosen, classes, None),
    )


def row_losses(answers: Answers) -> np.ndarray:
    """Each row's log loss, or its squared error."""
    if answers.predicted.ndim == 1:
        return (answers.predicted - answers.targets) ** 2
    given = answers.predicted[np.arange(len(answers.targets)), answers.targets]
    return -np.log(np.maximum(given, SMALLEST_PROBABILITY))


def ranked_counts(
    positive: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's rank among the distinct scores, best first, and each rank's two counts."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    return ranks, np.bincount(ranks, positive), np.bincount(ranks, ~positive)


def _balanced_accuracy(answers: Answers, samples: Samples) -> np.ndarray:
    right, actual, _ = class_counts(answers, samples)
    return np.nanmean(right / actual, axis=1)


def _f1(answers: Answers, samples: Samples) -> np.ndarray:
    right, actual, given = class_counts(answers, samples)
    by_class = 2 * right / (actual + given)
    return np.nan_to_num(by_class[:, 1]) if right.shape[1] == 2 else np.nanmean(by_class, axis=1)


def _cost(answers: Answers, samples: Samples) -> np.ndarray:
    return samples.mean(
        np.take(answers.prices, answers.targets) * (answers.chosen != answers.targets)
    )


def _mean_loss(answers: Answers, samples: Samples) -> np.ndarray:
    return samples.mean(row_losses(answers))


def _r2(answers: Answers, samples: Samples) -> np.ndarray:
    centred = answers.targets - answers.targets.mean()
    squares = samples.mean(centred**2)
    variance = squares - samples.mean(centred) ** 2
    varies = (variance > 1e-12 * squares) & (np.ptp(answers.targets) > 0)
    return np.where(varies, 1 - _mean_loss(answers, samples) / variance, np.nan)


# A ranking score is no sum over rows. These give its value and how far one more copy of each row
# would move it (for ROC AUC, DeLong's components), and the resamples add those moves up.
Ranking = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]


def roc_auc(positive: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    ranks, hits, misses = ranked_counts(positive, scores)
    positives, negatives = hits.sum(), misses.sum()
    negatives_below = 1 - (misses.cumsum() - misses / 2) / negatives
    positives_above = (hits.cumsum() - hits / 2) / positives
    area = float(hits @ negatives_below / positives)
    moves = (negatives_below - area) / positives, (positives_above - area) / negatives
    return area, np.where(positive, moves[0][ranks], moves[1][ranks])


def _average_precision(positive: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    ranks, hits, misses = ranked_counts(positive, scores)
    flagged = (hits + misses).cumsum()
    precision = hits.cumsum() / flagged
    average = float(hits @ precision / hits.sum())
    raises = (hits * (1 - precision) / flagged)[::-1].cumsum()[::-1]
    lowers = (hits * precision / flagged)[::-1].cumsum()[::-1]
    return average, np.where(
        positive, (precision - average + raises)[ranks], -lowers[ranks]
    ) / hits.sum()


def _ranking_score(ranking: Ranking, answers: Answers, samples: Samples) -> np.ndarray:
    """Of the positive class, or the mean of each class that occurs against the rest."""
    present = np.unique(answers.targets)
    if len(present) < 2:
        return np.full(len(samples.counts), np.nan)
    labels = [1] if answers.predicted.shape[1] == 2 else present
    total, moves = 0.0, np.zeros(len(answers.targets))
    for label in labels:
        value, move = ranking(answers.targets == label, answers.predicted[:, label])
        total += value
        moves += move
    shifts = samples.total(moves)
    return np.clip((total + shifts - shifts[0]) / len(labels), 0, 1)


_METRICS: dict[str, Callable[[Answers, Samples], np.ndarray]] = {
    "accuracy": lambda answers, samples: samples.mean(answers.chosen == answers.targets),
    "balanced_accuracy": _balanced_accuracy,
    "roc_auc": partial(_ranking_score, roc_auc),
    "average_precision": partial(_ranking_score, _average_precision),
    "f1": _f1,
    "log_loss": _mean_loss,
    "cost": _cost,
    "mse": _mean_loss,
    "rmse": lambda answers, samples: np.sqrt(_mean_loss(answers, samples)),
    "mae": lambda answers, samples: samples.mean(np.abs(answers.predicted - answers.targets)),
    "r2": _r2,
}
