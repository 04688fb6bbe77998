"""Sharing a prediction out among the parts of its input.

A plan lists variants of the input, each with some parts taken away, and the weights that turn the
variants' scores into an effect for each part. Plans are fixed, so a row's reasons are the same on
every call and in any batch.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

_MOST_SHAPLEY_PARTS = 40
_ORDERS = 4
_FOR_SLOW_PARTS = 24, 1


@dataclass(frozen=True)
class Plan:
    kept: np.ndarray  # bool (variants, parts)
    weights: np.ndarray | None  # (variants, parts); None for the whole, then each part left out

    def effects(self, scores: np.ndarray) -> np.ndarray:
        """From a score for each variant to an effect for each part."""
        return scores[0] - scores[1:] if self.weights is None else scores @ self.weights


def plan_for(parts: int, *, are_slow: bool = False) -> Plan:
    most, orders = _FOR_SLOW_PARTS if are_slow else (_MOST_SHAPLEY_PARTS, _ORDERS)
    return _shapley(parts, orders) if parts <= most else leave_one_out(parts)


def leave_one_out(parts: int) -> Plan:
    return Plan(~np.eye(parts + 1, parts, -1, dtype=bool), None)


@cache
def _shapley(parts: int, orders: int) -> Plan:
    """A part's mean effect as the parts are put back one by one, in several orders.

    Unlike taking out one part alone, this credits parts that stand in for each other, and the
    effects add up to the score's distance from that of an input with no parts. Each order is also
    walked backwards, which makes the estimate exact for interactions of two.
    """
    random = np.random.RandomState(0)  # NumPy keeps this generator's stream the same for ever
    forwards = np.array([random.permutation(parts) for _ in range(orders)])
    turns = np.vstack([forwards, parts - 1 - forwards])[:, None, :]  # (orders, 1, parts)
    steps = np.arange(parts + 1)[None, :, None]
    kept = (turns < steps).reshape(-1, parts)
    signs = ((steps == turns + 1).astype(float) - (steps == turns)).reshape(-1, parts)
    distinct, places = np.unique(kept, axis=0, return_inverse=True)
    weights = np.zeros(distinct.shape)
    np.add.at(weights, places.ravel(), signs / len(turns))
    return Plan(distinct, weights)
