"""Weighing a forecast's members on the validation backtests, and joining them in one graph."""

import numpy as np

from ..forecasting.backtests import Backtest
from ..forecasting.prepared import Prepared
from .blending import NETWORK
from .graph import Graph
from .lagged import TREES, draw_linear, linear_members

_ROUNDS = 20
_LEAST_SHARE = 0.05
# What short backtests fall back on, and how many whole horizons' worth of weight it has.
_USUAL, _PRIOR_HORIZONS = {NETWORK: 0.3, "linear": 0.3, "smoothing": 0.3, TREES: 0.1}, 4.0


def choose_shares(backtest: Backtest, forecasts: dict[str, np.ndarray]) -> dict[str, float]:
    """Each round adds the member that helps most (Caruana et al., 2004)."""
    total, picks = np.zeros_like(forecasts[NETWORK]), list[str]()
    for count in range(1, _ROUNDS + 1):
        losses = {name: backtest.loss((total + each) / count) for name, each in forecasts.items()}
        picks.append(min(losses, key=losses.__getitem__))
        total = total + forecasts[picks[-1]]
    trust = backtest.independent / (backtest.independent + _PRIOR_HORIZONS)
    shares = {
        name: trust * picks.count(name) / _ROUNDS + (1 - trust) * _USUAL.get(name, 0)
        for name in forecasts
    }
    kept = {name: share for name, share in shares.items() if share > _LEAST_SHARE}
    return {name: round(share / sum(kept.values()), 4) for name, share in kept.items()}


def mixed(prepared: Prepared, shares: dict[str, float], graphs: dict[str, bytes]) -> bytes:
    """The spreads are the network's, even where its forecasts have no share."""
    graph, horizon = Graph(prepared.layout), prepared.design.horizon
    network, linear = graph.include(graphs[NETWORK]), linear_members(prepared)
    outputs = {NETWORK: graph("Slice", network, [0], [horizon], [1])}
    outputs |= {TREES: graph.include(graphs[TREES])} if TREES in shares else {}
    weights = np.zeros_like(prepared.linear) + sum(shares.get(n, 0) * w for n, w in linear.items())
    parts = [graph("Mul", output, shares.get(name, 0.0)) for name, output in outputs.items()]
    points = graph("Sum", draw_linear(graph, weights), *parts)
    spreads = graph("Slice", network, [horizon], [2 * horizon], [1])
    return graph.finished(graph.joined([points, spreads]))
