"""Gradient-boosted trees, by LightGBM."""

import logging
import re
from collections.abc import Iterator
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from ..core.errors import FourfoldError
from .exercise import Exercise, Fitted, Learner
from .forest import Tree, TreeColumns, draw_forest
from .graph import Graph

_MOST_TREES = 4000  # which answer a row in a few tenths of a millisecond
_MOST_ROUNDS, _FEWEST_ROUNDS = 1500, 10
_WORK = 1e10  # rows times columns times trees
_TRIES = 50
_FIELDS = {"split_feature": int, "threshold": float, "left_child": int, "right_child": int}
# With the last two, the number of threads changes no sum.
REPEATABLE = {"metric": "None", "verbosity": -1, "seed": 0}
REPEATABLE |= {"deterministic": True, "force_col_wise": True}


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise FourfoldError(
            f"LightGBM can't load its library ({error}). It needs OpenMP: `brew install libomp` "
            "on macOS, or `apt-get install libgomp1` on Debian and Ubuntu."
        ) from None
    # Its verbosity is set for one thread, and the folds move between threads.
    lightgbm.register_logger(logging.getLogger("lightgbm"), "debug", "debug")
    return lightgbm


def _fits(exercise: Exercise, rounds: float | None) -> Iterator[Fitted]:
    lightgbm, columns, target = load_lightgbm(), TreeColumns(exercise), exercise.target
    affordable = min(_MOST_TREES, _WORK / exercise.rows / columns.training.shape[1])
    most = int(np.clip(affordable / exercise.outputs, _FEWEST_ROUNDS, _MOST_ROUNDS))
    options, start = _options(exercise, most), _start(exercise)
    rows = lightgbm.Dataset(
        columns.training,
        exercise.truth,
        weight=exercise.weights,
        init_score=np.squeeze(start + exercise.offsets(exercise.inputs)),
        params=options,
    )
    booster, held_out = lightgbm.Booster(options, rows), columns(exercise.held_out)
    logits, step = start + exercise.offsets(exercise.held_out), max(most // _TRIES, 5)

    def draw(count: int, graph: Graph) -> str:
        trees = trees_in(booster.model_to_string(num_iteration=count), target.width)
        total = draw_forest(graph, columns.draw(graph), trees, target.width)
        return exercise.activate(graph, graph("Add", total, start))

    done = 0
    for end in [min(int(rounds), most)] if rounds else range(step, most + 1, step):
        before = booster.current_iteration()
        for _ in range(done, end):
            booster.update()
        done, grown = end, booster.current_iteration()  # a round that finds no split adds nothing
        if len(held_out) and grown > before:
            gains = booster.predict(
                held_out, before, grown - before, raw_score=True, num_threads=exercise.threads
            )
            logits = logits + gains.reshape(logits.shape)
        yield Fitted(end, target.activate(logits), partial(draw, grown))


def _options(exercise: Exercise, most_rounds: int) -> dict[str, Any]:
    target, rows = exercise.target, exercise.rows
    objective = {
        "sigmoid": {"objective": "binary"},
        "softmax": {"objective": "multiclass", "num_class": target.width},
        "linear": {"objective": "l2"},
        "exponential": {"objective": "tweedie", "tweedie_variance_power": target.power},
    }[target.activation]
    objective = {
        "mae": {"objective": "l1"},
        "gamma": {"objective": "gamma"},
        "huber": {"objective": "huber", "alpha": target.loss_setting},
        "quantile": {"objective": "quantile", "alpha": target.loss_setting},
    }.get(target.loss or "", objective)
    return objective | {
        "learning_rate": float(np.clip(20 / most_rounds, 0.03 if rows < 5000 else 0.05, 0.3)),
        # Large trees learn a small table's noise.
        "num_leaves": int(np.clip(rows**0.5 / 4, 4, 63)),
        "min_data_in_leaf": int(np.clip(rows // 100, 1, 10)),
        "min_data_in_bin": 1,
        "lambda_l2": 2.0,
        "feature_fraction_bynode": 0.4,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        **REPEATABLE,
        "num_threads": exercise.threads,
    }


def _start(exercise: Exercise) -> np.ndarray:
    """The logits of a constant guess."""
    target = exercise.target
    wanted = target.untrended(target.wanted(exercise.truth), exercise.offsets(exercise.inputs))
    return target.logits(target.centre(wanted, exercise.weights)[None])


def trees_in(text: str, width: int) -> list[Tree]:
    """From LightGBM's model file, where a round has a tree for each output."""

    def each_tree(field: str, kind: type) -> list[np.ndarray]:
        lines = re.findall(rf"^{field}=(.*)$", text, re.MULTILINE)
        return [np.array(line.split(), kind) for line in lines]

    leaves = each_tree("leaf_value", float)
    outputs = [np.full(len(values), place % width) for place, values in enumerate(leaves)]
    return list(
        map(Tree._make, zip(*starmap(each_tree, _FIELDS.items()), leaves, outputs, strict=True))
    )


LEARNER = Learner(
    "boosted trees",
    lambda layout: layout.has_table,
    _fits,
    usual=150,
    patience=3,
    most_rows=500_000,
    method=lambda _, rounds: f"{rounds:,.0f} rounds of gradient boosting, by LightGBM",
)
