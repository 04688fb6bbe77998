"""Correcting probabilities on held-out rows."""

import math

import numpy as np

from .class_scores import log_losses
from .decision import Decision

_MOST_CELLS = 2_000_000
_NEWTON_STEPS = 25


def calibrate(outputs: np.ndarray, truth: np.ndarray) -> Decision:
    """Temperature scaling, for two classes with an offset too, but only on clear evidence.

    Few rows suggest a correction by chance, and one made then does harm. So each fitted number
    must pay for itself (the Bayesian information criterion), and not through one or two rows.
    """
    if len(np.unique(truth)) < 2:
        return Decision()
    step = math.ceil(outputs.size / _MOST_CELLS)
    outputs, truth = outputs[::step], truth[::step]
    untouched = _losses(Decision(), outputs, truth)
    best, best_gain = Decision(), 0.0
    for numbers in (1, 2) if outputs.shape[1] == 1 else (1,):
        candidate = _fit(outputs, truth, numbers)
        gains = untouched - _losses(candidate, outputs, truth)
        net_gain = gains.sum() - numbers / 2 * math.log(len(truth))
        if net_gain > best_gain and gains.sum() > 1.65 * gains.std() * math.sqrt(len(gains)):
            best, best_gain = candidate, net_gain
    return best


def _losses(decision: Decision, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return log_losses(decision.probabilities(outputs)[np.arange(len(truth)), truth])


def _fit(outputs: np.ndarray, truth: np.ndarray, numbers: int) -> Decision:
    """Newton's method on the slope of the log odds and their offset, drawn towards no change."""
    logits = Decision().logits(outputs)
    is_positive = np.broadcast_to(np.arange(logits.shape[1]) == 1, logits.shape)
    features = np.stack([logits, is_positive][:numbers])  # (numbers, rows, classes)
    observed = features[:, np.arange(len(truth)), truth].sum(axis=1)
    start, pull = np.array([1.0, 0.0])[:numbers], np.array([4.0, 1.0])[:numbers]

    def decision(point: np.ndarray) -> Decision:
        return Decision(temperature=float(1 / point[0]), offset=float(point[1:].sum()))

    def penalised_loss(point: np.ndarray) -> float:
        if point[0] < 0.02:  # a negative slope would turn the ranking upside down
            return math.inf
        scaled = np.tensordot(point, features, 1)
        loss = np.logaddexp.reduce(scaled, axis=1).sum() - point @ observed
        return loss + pull @ (point - start) ** 2 / 2

    point, loss = start, penalised_loss(start)
    for _ in range(_NEWTON_STEPS):
        weighted = features * decision(point).probabilities(outputs)
        expected = weighted.sum(axis=2)
        slope = expected.sum(axis=1) - observed + pull * (point - start)
        curvature = np.einsum("arc,brc->ab", weighted, features) - expected @ expected.T
        move = np.linalg.solve(curvature + np.diag(pull), slope)
        while (moved_loss := penalised_loss(point - move)) > loss and np.abs(move).max() > 1e-4:
            move /= 2
        if np.abs(move).max() <= 1e-4:
            break
        point, loss = point - move, moved_loss
    return decision(point)
