"""Decision trees as one ONNX node, and the columns that they split."""

from typing import NamedTuple

import numpy as np
from onnx import numpy_helper

from ..data.examples import Inputs
from .exercise import Exercise
from .graph import ML, Graph

_MOST_SIGNALS = 3
_PRIOR_ROWS = 10
_INNER_FOLDS = 5
_NEWEST_SHARE = 0.1


class Tree(NamedTuple):
    """A row goes left where its value is at most the threshold. Leaf n is the child `~n`."""

    columns: np.ndarray
    thresholds: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray  # what each leaf adds,
    outputs: np.ndarray  # and to which output


def draw_forest(graph: Graph, matrix: str, trees: list[Tree], width: int) -> str:
    """The sum of the leaves that a row reaches: (rows, width)."""
    trees = [tree if len(tree.columns) else _as_stump(tree) for tree in trees]
    whole = Tree(*map(np.concatenate, zip(*trees, strict=True)))
    sizes = [len(tree.columns) for tree in trees]
    first_nodes = np.cumsum([0, *sizes[:-1]])
    first_leaves = np.cumsum([0, *(len(tree.values) for tree in trees[:-1])])

    def places(children: np.ndarray) -> list[int]:
        nodes, leaves = np.repeat(first_nodes, sizes), np.repeat(first_leaves, sizes)
        return np.where(children < 0, ~children + leaves, children + nodes).tolist()

    # Rounded down, a threshold divides float32 values exactly as it did in float64.
    splits = whole.thresholds.astype(np.float32)
    splits = np.where(splits > whole.thresholds, np.nextafter(splits, np.float32(-np.inf)), splits)
    return graph(
        "TreeEnsemble",
        matrix,
        domain=ML,
        n_targets=width,
        tree_roots=first_nodes.tolist(),
        nodes_featureids=whole.columns.tolist(),
        nodes_modes=numpy_helper.from_array(np.zeros(len(splits), np.uint8)),
        nodes_splits=numpy_helper.from_array(splits),
        nodes_truenodeids=places(whole.left),
        nodes_trueleafs=(whole.left < 0).astype(int).tolist(),
        nodes_falsenodeids=places(whole.right),
        nodes_falseleafs=(whole.right < 0).astype(int).tolist(),
        leaf_targetids=whole.outputs.tolist(),
        leaf_weights=numpy_helper.from_array(whole.values.astype(np.float32)),
    )


def _as_stump(leaf: Tree) -> Tree:
    zero = np.zeros(1, int)
    return Tree(zero, zero * 1.0, ~zero, ~zero - 1, leaf.values.repeat(2), leaf.outputs.repeat(2))


class TreeColumns:
    """The features and, for each category column, a row's id and that id's mean target.

    Ids are in the order of how common they are. A training row's means come from other rows, or
    the trees would find its own target in them.
    """

    def __init__(self, exercise: Exercise) -> None:
        self._layout, inputs = exercise.layout, exercise.inputs
        self.training = inputs.get("features", np.empty((len(exercise.truth), 0), np.float32))
        if exercise.time is not None:
            # All of the future falls in the last leaf, which mustn't be just the last odd day.
            self.training = self.training.copy()
            times = self.training[:, exercise.time]
            np.minimum(times, np.quantile(times, 1 - _NEWEST_SHARE), out=times)
        if not self._layout.categories:
            return
        ids, signals = inputs["categories"], exercise.target.signals(exercise.truth)
        signals = (signals - signals.mean(0))[:, :_MOST_SIGNALS]
        parts = np.arange(len(ids)) * _INNER_FOLDS // len(ids)
        described = np.empty((*ids.shape, 1 + signals.shape[1]), np.float32)
        for part in range(_INNER_FOLDS):
            is_own = parts == part
            described[is_own] = self._described(ids[~is_own], signals[~is_own])[ids[is_own]]
        self._table = self._described(ids, signals)
        self.training = np.hstack([self.training, described.reshape(len(ids), -1)])

    def _described(self, ids: np.ndarray, signals: np.ndarray) -> np.ndarray:
        every = np.arange(self._layout.category_ids)

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(ids.ravel(), values.repeat(ids.shape[1]), len(every))

        rows = total(np.ones(len(ids))) + _PRIOR_ROWS
        return np.column_stack([every, *(total(each) / rows for each in signals.T)]).astype("f")

    def __call__(self, inputs: Inputs) -> np.ndarray:
        blocks = [inputs["features"]] if self._layout.features else []
        if self._layout.categories:
            blocks += [self._table[ids] for ids in inputs["categories"].T]
        return np.hstack(blocks)

    def draw(self, graph: Graph) -> str:
        blocks = [graph.input("features")] if self._layout.features else []
        if self._layout.categories:
            described = graph("Gather", self._table, graph.input("categories"))
            blocks.append(graph("Flatten", described))
        return graph.joined(blocks)
