"""A forecast's members besides the network: boosted trees on lags, and linear forecasts."""

import numpy as np

from ..core.arrays import core_count
from ..forecasting.hints import SMOOTHING, weights_of
from ..forecasting.prepared import Prepared
from .boosted import REPEATABLE, load_lightgbm, trees_in
from .forest import draw_forest
from .graph import Graph

TREES = "boosted_trees"
_MOST_ROWS, _MOST_WINDOWS, _ROUNDS = 120_000, 30_000, 120
_LAGS, _MOST_FEATURES = 4, 60


def linear_members(prepared: Prepared) -> dict[str, np.ndarray]:
    """Each one's weights for the columns of `ahead`."""
    width = prepared.linear.shape[1]
    fixed = {"naive": {"last value": 1.0}, "seasonal_naive": {}, "smoothing": SMOOTHING}
    if prepared.design.season == 1:
        del fixed["seasonal_naive"]
    return {n: weights_of(named, width) for n, named in fixed.items()} | {"linear": prepared.linear}


def draw_linear(graph: Graph, weights: np.ndarray) -> str:
    return graph("ReduceSum", graph("Mul", graph.input("ahead"), weights * 1.0), [2], keepdims=0)


def fit_trees(prepared: Prepared) -> bytes:
    """One forest for all steps. A row is one step of a window."""
    design, layout, horizon = prepared.design, prepared.layout, prepared.design.horizon
    # Of many features, the first describe the series and the last are the other columns' latest.
    half, every = _MOST_FEATURES // 2, np.arange(layout.features)
    features, lags = np.union1d(every[:half], every[-half:]), min(_LAGS, design.window)
    share = min(1, _MOST_ROWS / min(prepared.sampler.count, _MOST_WINDOWS) / horizon)
    rows, wanted, random = [], [], np.random.default_rng(0)
    for inputs, corrections, known in prepared.sampler.distinct(_MOST_WINDOWS):
        windows, steps = np.nonzero(known * (random.random(known.shape) < share))
        latest = inputs["past"][:, -lags:].reshape(len(known), -1)
        shared = np.hstack([inputs["features"][:, features], latest])
        rows.append(np.hstack([inputs["ahead"][windows, steps], shared[windows]]))
        wanted.append(corrections[windows, steps])
    x, y, lightgbm = np.vstack(rows), np.concatenate(wanted), load_lightgbm()
    options = REPEATABLE | {
        "objective": "l2" if design.is_sparse else "huber",
        "alpha": 0.5,
        "learning_rate": 0.05 if design.is_sparse else 0.2 if len(y) > 20_000 else 0.1,
        "num_leaves": int(np.clip(len(y) ** 0.5 / 6, 4, 48)),
        "min_data_in_leaf": int(np.clip(len(y) // 50, 2, 50)),
        "max_bin": 63,
        "feature_fraction": 0.6,
        "num_threads": max(1, core_count() - 1),
    }
    booster = lightgbm.train(options, lightgbm.Dataset(x, y, params=options), _ROUNDS)

    graph = Graph(layout)
    latest = graph("Flatten", graph("Slice", graph.input("past"), [-lags], [design.window], [1]))
    shared = graph.joined([graph("Gather", graph.input("features"), features, axis=1), latest])
    for_each_step = graph("Tile", graph("Unsqueeze", shared, [1]), [1, horizon, 1])
    matrix = graph("Flatten", graph("Concat", graph.input("ahead"), for_each_step, axis=2), axis=2)
    total = draw_forest(graph, matrix, trees_in(booster.model_to_string(), 1), 1)
    return graph.finished(graph("Reshape", total, [-1, horizon]))
