"""A linear forecast from the hints, the calendar and the known columns. Networks start from it."""

import numpy as np
from threadpoolctl import threadpool_limits

from .hints import SMOOTHING, weights_of
from .sampling import Sampler

_MOST_CELLS, _MOST_WINDOWS = 300_000, 20_000
_ROUNDS = 5
# How many windows' worth of weight smoothing has against the rows, and all steps against each.
_PRIOR_WINDOWS, _SHARED_WINDOWS = 3.0, 30.0


def fit_regression(sampler: Sampler) -> np.ndarray:
    """(horizon, columns) weights, for the least absolute error or, if sparse, squared error."""
    design = sampler.windows.design
    count = min(sampler.count, _MOST_WINDOWS, _MOST_CELLS // design.horizon)
    batches = list(sampler.distinct(count))
    x = np.concatenate([each.inputs["ahead"] for each in batches]).transpose(1, 0, 2)
    y, known = (np.vstack([getattr(b, name) for b in batches]).T for name in ("wanted", "known"))
    x, identity = np.ascontiguousarray(x, np.float64), np.eye(x.shape[2])
    prior = weights_of(SMOOTHING, x.shape[2])
    weights, overlap = np.tile(prior, (design.horizon, 1)), design.horizon**0.5
    with threadpool_limits(1):  # which adds numbers up in one order
        for _ in range(1 if design.is_sparse else _ROUNDS):
            misses = np.abs(y - (x @ weights[..., None])[..., 0])
            weighted = x * (known / (1 if design.is_sparse else misses.clip(0.1)))[..., None]
            grams, sums = weighted.transpose(0, 2, 1) @ x, (y[:, None] @ weighted)[:, 0]
            pull, own = _PRIOR_WINDOWS * overlap, _SHARED_WINDOWS * overlap
            shared = np.linalg.solve(grams.mean(0) + pull * identity, sums.mean(0) + pull * prior)
            weights = np.linalg.solve(grams + own * identity, (sums + own * shared)[..., None])[
                ..., 0
            ]
    return weights.astype(np.float32)


def linear_forecast(weights: np.ndarray, inputs: dict[str, np.ndarray]) -> np.ndarray:
    return (inputs["ahead"] * weights).sum(axis=2)
