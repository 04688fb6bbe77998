"""Extremely randomised trees (Geurts et al., 2006), which follow sharp boundaries."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .exercise import Exercise, Fitted, Learner
from .forest import Tree, TreeColumns, draw_forest
from .graph import Graph

_MOST_LEAVES = 300_000  # of all trees, which bounds the bundle's size and its time to load
_MOST_TREES, _FEWEST_TREES = 150, 40
_LEAF_ROWS = (1, 4)
_MOST_TRIED = 24


def _fits(exercise: Exercise, leaf_rows: float | None) -> Iterator[Fitted]:
    columns = TreeColumns(exercise)
    held_out = columns(exercise.held_out)
    # A leaf of many classes votes for one, which suits only the smallest leaves.
    for size in (
        [leaf_rows] if leaf_rows else _LEAF_ROWS[: 1 if exercise.target.width > 1 else None]
    ):
        yield _fit(exercise, columns, held_out, int(size))


def _fit(exercise: Exercise, columns: TreeColumns, held_out: np.ndarray, leaf_rows: int) -> Fitted:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    target, budget = exercise.target, _MOST_LEAVES * exercise.target.width // exercise.outputs
    kind: Any = ExtraTreesRegressor if target.is_amount else ExtraTreesClassifier
    most_leaves = max(budget // _FEWEST_TREES, 16)
    forest = kind(
        5,
        min_samples_leaf=leaf_rows,
        # With no limit to keep, a tree grows depth first, which is a quarter quicker.
        max_leaf_nodes=most_leaves if len(exercise.truth) > most_leaves * leaf_rows else None,
        max_features=_tried_columns(columns.training.shape[1], target.is_amount),
        warm_start=True,
        n_jobs=exercise.threads,
        random_state=0,
    )
    truth = exercise.truth
    if target.is_amount:
        truth = target.untrended(truth, exercise.offsets(exercise.inputs)[:, 0])
    forest.fit(columns.training, truth, exercise.weights)
    leaves = np.mean([each.get_n_leaves() for each in forest.estimators_])
    forest.n_estimators = int(np.clip(budget / leaves, _FEWEST_TREES, _MOST_TREES))
    forest.fit(columns.training, truth, exercise.weights)

    trees, total = [], np.zeros((len(held_out), target.width))
    for estimator in forest.estimators_:
        nodes = estimator.tree_
        values, outputs = _votes(nodes.value[:, 0], forest, target.width)
        values = values / forest.n_estimators
        reached = nodes.apply(held_out)
        total[np.arange(len(held_out)), outputs[reached]] += values[reached]
        trees.append(_as_tree(nodes, values, outputs))
    outputs = target.trended(total, exercise.offsets(exercise.held_out))
    return Fitted(leaf_rows, outputs, partial(_draw, exercise, columns, trees))


def _tried_columns(count: int, is_amount: bool) -> int:
    """At each split. In a wide table, more would cost time and make the trees alike."""
    return int(max(min(count * (0.6 if is_amount else 0.25), _MOST_TRIED), count**0.5))


def _votes(shares: np.ndarray, forest: Any, width: int) -> tuple[np.ndarray, np.ndarray]:
    """What each node would add as a leaf, and to which output."""
    if width == 1:
        return shares[:, -1], np.zeros(len(shares), int)
    return np.ones(len(shares)), forest.classes_[shares.argmax(axis=1)]


def _as_tree(nodes: Any, values: np.ndarray, outputs: np.ndarray) -> Tree:
    is_leaf = nodes.children_left < 0
    places = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1)
    left, right = (places[each[~is_leaf]] for each in (nodes.children_left, nodes.children_right))
    splits = nodes.feature[~is_leaf], nodes.threshold[~is_leaf]
    return Tree(*splits, left, right, values[is_leaf], outputs[is_leaf])


def _draw(exercise: Exercise, columns: TreeColumns, trees: list[Tree], graph: Graph) -> str:
    total = draw_forest(graph, columns.draw(graph), trees, exercise.target.width)
    if not exercise.trend:
        return total
    if exercise.target.activation == "linear":
        return graph("Add", total, exercise.draw_offsets(graph))
    return graph("Mul", total, graph("Exp", exercise.draw_offsets(graph)))


LEARNER = Learner(
    "extra trees",
    lambda layout: layout.has_table,
    _fits,
    usual=1,
    patience=1,
    most_rows=50_000,
    method=lambda _, rows: f"randomised trees with {rows:.0f} or more rows in a leaf",
    is_baseline=False,
    gives_only_means=True,
)
