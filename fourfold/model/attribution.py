"""Sharing a prediction out among the parts of its input.

A plan lists variants of the input, each with some parts taken away, and turns the variants' scores
into an effect for each part. Plans are fixed, so a row's reasons are the same on every call and in
any batch.
"""

from dataclasses import dataclass
from functools import cache
from math import comb

import numpy as np

_MOST_SHAPLEY_PARTS = 40
_ORDERS = 4
_FOR_SLOW_PARTS = 24, 1
_SHORT_TEXT_VARIANTS = 128  # which cost little each
_CANDIDATES = 32
_SUREST = 1e-6  # nearer than this to 0 or 1, a float32 probability is mostly rounding
_ON_THE_WAY = (np.arange(16)[:, None] + 0.5) / 16


@dataclass(frozen=True)
class Plan:
    kept: np.ndarray  # bool (variants, parts)

    def effects(self, scores: np.ndarray, *, are_probabilities: bool = False) -> np.ndarray:
        """From a score for each variant to an effect for each part."""
        raise NotImplementedError


class _OneAtATime(Plan):
    """The variants are the whole, the whole without each part, and nothing."""

    def effects(self, scores: np.ndarray, *, are_probabilities: bool = False) -> np.ndarray:
        """A probability near 1 hardly moves for any one part, though its log-odds do. So a part
        gets what its log-odds are worth, on average, on the way from nothing to the whole.
        """
        if not are_probabilities:
            return scores[0] - scores[1:-1]
        shares = scores.astype(float).clip(_SUREST, 1 - _SUREST)
        odds = np.log(shares / (1 - shares))
        steps = odds[0] - odds[1:-1]
        without = odds[-1] + _ON_THE_WAY * (odds[0] - steps - odds[-1])
        return (np.tanh((without + steps) / 2) - np.tanh(without / 2)).mean(axis=0) / 2


@dataclass(frozen=True)
class _Weighted(Plan):
    weights: np.ndarray  # (variants, parts)

    def effects(self, scores: np.ndarray, *, are_probabilities: bool = False) -> np.ndarray:
        return scores @ self.weights


class _Fitted(_Weighted):
    """The variants start with nothing and each part alone. The second half are their opposites."""

    def effects(self, scores: np.ndarray, *, are_probabilities: bool = False) -> np.ndarray:
        """A fit gives a little even to a part that changes nothing, alone or among the rest."""
        ends = scores.reshape(2, -1)[:, : 1 + self.kept.shape[1]]
        return (scores @ self.weights) * (ends[:, 1:] != ends[:, :1]).any(axis=0)


def plan_for(parts: int, *, are_slow: bool = False, are_words: bool = False) -> Plan:
    """Shapley values, unless the parts are too many.

    Unlike taking out one part alone, they credit parts that stand in for each other, and they add
    up to the score's distance from that of an input with no parts.
    """
    most, orders = _FOR_SLOW_PARTS if are_slow else (_MOST_SHAPLEY_PARTS, _ORDERS)
    if parts > most:
        return leave_one_out(parts)
    if not are_words:
        return _in_orders(parts, orders)
    variants = max(2 * orders * parts + 2, 16 if are_slow else _SHORT_TEXT_VARIANTS)
    return exact(parts) if 2**parts <= variants else _by_regression(parts, variants)


def leave_one_out(parts: int) -> Plan:
    return _OneAtATime(np.vstack([~np.eye(parts + 1, parts, -1, bool), np.zeros(parts, bool)]))


@cache
def exact(parts: int) -> Plan:
    kept = (np.arange(2**parts)[:, None] >> np.arange(parts) & 1).astype(bool)
    by_others = np.array([*(1 / (parts * comb(parts - 1, n)) for n in range(parts)), 0])
    sizes = kept.sum(axis=1, keepdims=True)
    return _Weighted(kept, np.where(kept, by_others[sizes - 1], -by_others[sizes]))


@cache
def _in_orders(parts: int, orders: int) -> Plan:
    """A part's mean effect as the parts are put back one by one, in several orders.

    Each order is also walked backwards, which makes the estimate exact for interactions of two.
    A part that equals its stand-in, as many of a row's do, gets nothing and disturbs no other.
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
    return _Weighted(distinct, weights)


@cache
def _by_regression(parts: int, variants: int) -> Plan:
    """KernelSHAP (Lundberg and Lee, 2017), with each variant beside its opposite.

    A few words settle a text, so in an order the credit goes to whichever comes first. Here every
    word is tried alone, and the other variants are as unlike each other as can be.
    """
    random, pairs = np.random.RandomState(0), variants // 2 - parts - 1
    sizes = np.arange(2, parts // 2 + 1)
    kernel = np.where(2 * sizes == parts, 0.5, 1) / (sizes * (parts - sizes))
    signs = np.empty((0, parts), int)
    for place in kernel.cumsum().searchsorted(kernel.sum() * (np.arange(pairs) + 0.5) / pairs):
        drawn = np.where(random.rand(_CANDIDATES, parts).argsort(axis=1) < sizes[place], 1, -1)
        signs = np.vstack([signs, drawn[((drawn @ signs.T) ** 4).sum(axis=1).argmin()]])
    half = np.vstack([np.eye(parts + 1, parts, -1, bool), signs > 0])
    shares = [0, *[1 / (parts * (parts - 1))] * parts, *[kernel.sum() / (pairs or 1)] * pairs]
    kept, root = np.vstack([half, ~half]), np.sqrt(np.tile(shares, 2))[:, None]
    # Each part has an even share of the whole distance, and the fit moves credit between them.
    weights = (np.linalg.pinv(root * (kept - kept.mean(axis=1, keepdims=True)), 1e-9) * root.T).T
    whole = np.full(parts, 1 / parts) - kept.mean(axis=1) @ weights
    weights[0], weights[len(half)] = -whole, whole
    return _Fitted(kept, weights)
