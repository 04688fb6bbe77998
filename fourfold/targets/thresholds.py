"""Turning probabilities into the decisions that serve the user's goal."""

import numpy as np

from .answers import cost
from .class_scores import ClassAnswers, ranked_counts
from .decision import Decision
from .resampling import Samples

# The best of many thresholds always looks good, so it must lead by this many standard errors.
_CLEAR_LEAD = 3.0
_FEWEST_CHANGED_ROWS = 15


def choose_threshold(
    goal: str, probabilities: np.ndarray, truth: np.ndarray, prices: tuple[float, float]
) -> float:
    """The threshold that is best if the probabilities are right, unless the rows refute it."""
    scores = probabilities[:, 1]
    derived = _derived_threshold(goal, scores, prices)
    if len(np.unique(truth)) < 2:
        return derived
    observed = _best_observed_threshold(goal, scores, truth == 1, prices)
    if np.count_nonzero((scores > observed) != (scores > derived)) < _FEWEST_CHANGED_ROWS:
        return derived
    samples = Samples.bootstrap(len(truth))

    def scored(threshold: float) -> np.ndarray:
        chosen = Decision(threshold=threshold).classes(probabilities)
        return ClassAnswers(truth, probabilities, chosen, prices).resampled(goal, samples)

    lead = cost(goal, scored(derived) - scored(observed))
    return observed if lead[0] > _CLEAR_LEAD * np.nanstd(lead[1:]) else derived


def choose_class_weights(goal: str, probabilities: np.ndarray) -> list[float] | None:
    """With many classes, favour the rare ones as far as the probabilities say that it pays."""
    if goal == "accuracy":
        return None
    expected = np.maximum(probabilities.sum(axis=0), 1.0)
    rarity = expected.max() / expected

    def expected_f1(weights: np.ndarray) -> float:
        chosen = (probabilities * weights).argmax(axis=1)
        right = np.bincount(chosen, probabilities[np.arange(len(chosen)), chosen], len(weights))
        return float(np.mean(right / (expected + np.bincount(chosen, minlength=len(weights)))))

    if goal == "f1":
        return max((rarity**power for power in (0, 0.25, 0.5, 0.75, 1)), key=expected_f1).tolist()
    return rarity.tolist()


def _derived_threshold(goal: str, scores: np.ndarray, prices: tuple[float, float]) -> float:
    if goal == "cost":
        return prices[0] / sum(prices)
    if goal == "balanced_accuracy":
        return float(scores.mean())
    if goal == "f1":  # the best threshold is half of the best F1
        hits = np.sort(scores)[::-1].cumsum()
        return float(np.max(hits / (hits[-1] + np.arange(1, len(hits) + 1))))
    return 0.5


def _best_observed_threshold(
    goal: str, scores: np.ndarray, positive: np.ndarray, prices: tuple[float, float]
) -> float:
    _, hits, misses = ranked_counts(positive, scores)
    found, false_alarms = np.append(0, hits.cumsum()), np.append(0, misses.cumsum())
    positives, negatives = found[-1], false_alarms[-1]
    merits = {
        "accuracy": found - false_alarms,
        "balanced_accuracy": found / positives - false_alarms / negatives,
        "f1": found / (positives + found + false_alarms),
        "cost": prices[1] * found - prices[0] * false_alarms,
    }
    edges = np.concatenate([[1], np.unique(scores)[::-1], [0]])
    best = merits[goal].argmax()
    return float(edges[best : best + 2].mean())
