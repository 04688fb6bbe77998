"""What a learner is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..data.examples import Inputs, Layout
from ..data.trend import Trend
from ..targets.target import Target
from .graph import Graph

_ACTIVATIONS = {"sigmoid": "Sigmoid", "softmax": "Softmax", "exponential": "Exp"}


@dataclass(frozen=True)
class Exercise:
    """One target of two classes, many classes or an amount, on one fold's rows that have it."""

    layout: Layout
    target: Target
    inputs: Inputs
    truth: np.ndarray
    weights: np.ndarray
    held_out: Inputs
    trend: Trend | None
    rows: int  # of the last fit, for whose size every fold makes its choices
    outputs: int  # of the whole target, which share one budget of time and size
    threads: int
    time: int | None = None  # the feature that the rows were split by
    held_out_weights: np.ndarray | None = None

    def offsets(self, inputs: Inputs) -> np.ndarray:
        """The trend's part of each row's logits: (rows, 1)."""
        rows = len(next(iter(inputs.values())))
        return self.trend(inputs["features"]) if self.trend else np.zeros((rows, 1))

    def activate(self, graph: Graph, logits: str) -> str:
        """Add the trend to the logits, and turn them into outputs."""
        if self.trend:
            logits = graph("Add", logits, self.draw_offsets(graph))
        return draw_activation(graph, self.target, logits)

    def draw_offsets(self, graph: Graph) -> str:
        assert self.trend
        return graph("MatMul", graph.input("features"), self.trend.slopes[:, None])


def draw_activation(graph: Graph, target: Target, logits: str) -> str:
    return graph(_ACTIVATIONS.get(target.activation, "Identity"), logits)


class Fitted(NamedTuple):
    setting: float  # how closely it fits: its rounds, its penalty or its leaves' size
    outputs: np.ndarray  # for the held-out rows
    draw: Callable[[Graph], str]


@dataclass(frozen=True)
class Learner:
    """`fits(exercise, setting)` gives one fit, or with no setting a fit for each worth trying.

    They are tried until `patience` in a row do no better. Where no rows can choose, the setting
    is `usual`.
    """

    title: str
    suits: Callable[[Layout], bool]
    fits: Callable[[Exercise, float | None], Iterator[Fitted]]
    usual: float
    patience: int
    most_rows: int
    method: Callable[[Target, float], str]
    is_baseline: bool = True  # otherwise it is fitted only for a blend
    reads_vectors: bool = False
    gives_only_means: bool = False  # which would draw a blend away from a quantile
