"""Gradient-boosted trees, the model to beat on a table."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ..data.encoder import Encoder
from ..params.encode import EncodeSettings
from .problem import Features, Problem
from .stored import Baseline

_MOST_ROWS = 1_000_000
_MOST_CELLS = 30_000_000
_MOST_CATEGORIES = 254  # and one for the rest: scikit-learn's limit
_MOST_ANSWERS = 10_000_000  # rows times outputs: every class has a gradient for every row
# A tree's work is its rows times columns, and more for each leaf. This much is about a minute's.
_WORK, _LEAF_ROWS, _LEAF_WORK = 5e9, 300, 20_000
_USUAL_ROUNDS, _MOST_ROUNDS, _FEWEST_ROUNDS = 100, 1000, 10


def boosted_trees(problem: Problem) -> Baseline:
    dataset = problem.dataset
    features = _features(problem, problem.training_rows(_MOST_CELLS // len(dataset.schema.columns)))
    width = features(problem.split.train[:1]).shape[1]
    outputs = dataset.schema.outputs
    rows = problem.training_rows(min(_MOST_ROWS, _MOST_CELLS // width, _MOST_ANSWERS // outputs))
    # Large trees learn a small table's noise, and a round grows a tree for each class.
    leaves = int(np.clip(len(rows) // 100, 4, 31 if outputs <= 10 else 8))
    affordable = _WORK / outputs / (len(rows) * width + leaves * (_LEAF_ROWS * width + _LEAF_WORK))
    steering = problem.steering_rows()
    most_rounds = _USUAL_ROUNDS if steering is None else _MOST_ROUNDS
    rounds = int(np.clip(affordable, _FEWEST_ROUNDS, most_rounds))
    kinds = [column.type for column in dataset.schema.columns]
    booster = (
        HistGradientBoostingRegressor if problem.is_regression else HistGradientBoostingClassifier
    )
    model: Any = booster(
        max_iter=rounds,
        learning_rate=0.1 if rounds >= _USUAL_ROUNDS else 0.2,
        max_leaf_nodes=leaves,
        min_samples_leaf=int(np.clip(len(rows) // 20, 1, 20)),
        l2_regularization=1.0,
        categorical_features=[kind == "category" for kind in kinds]
        + [False] * (width - len(kinds)),  # pyright: ignore[reportArgumentType]
        early_stopping=steering is not None,  # pyright: ignore[reportArgumentType]
        tol=0.0,
        random_state=0,
    )
    if steering is None:
        model.fit(features(rows), dataset.targets[rows])
    else:
        held_out = {"X_val": features(steering), "y_val": dataset.targets[steering]}
        model.fit(features(rows), dataset.targets[rows], **held_out)
    stop = "" if steering is None else ", stopped by the validation rows"
    return problem.baseline(
        model,
        features,
        width=width,
        rows=len(rows),
        name="trees",
        title="boosted trees",
        method=f"{model.n_iter_:,} rounds of histogram gradient boosting{stop}",
    )


def _features(problem: Problem, fitting: np.ndarray) -> Features:
    """Numbers and blanks as they are, and categories as codes, which the trees split natively."""
    dataset, columns = problem.dataset, problem.dataset.schema.columns
    fitting = fitting[:: 1 + len(fitting) // 200_000]
    codes = {
        index: _codes(dataset.column(index, fitting))
        for index, column in enumerate(columns)
        if column.type in ("category", "boolean")
    }
    # The parts of dates and the words of texts, which the network gets too.
    has_parts = any(column.type in ("date", "text") for column in columns)
    encoder = Encoder.fit(dataset, fitting, EncodeSettings()) if has_parts else None
    # scikit-learn can't bin a column that is blank in every training row.
    blank = {
        index
        for index, column in enumerate(columns)
        if column.type in ("number", "date") and np.isnan(dataset.column(index, fitting)).all()
    }

    def column(index: int, rows: np.ndarray) -> np.ndarray:
        if columns[index].type == "text" or index in blank:
            return np.zeros(len(rows))
        cells = dataset.column(index, rows)
        if index not in codes:
            return cells
        return cells.spread(
            [codes[index].get(each, _MOST_CATEGORIES) for each in cells.values], float
        )

    def features(rows: np.ndarray) -> np.ndarray:
        parts = [column(index, rows) for index in range(len(columns))]
        if encoder is not None and encoder.layout.features:
            parts.append(encoder.examples(dataset, rows).inputs["features"])
        return np.column_stack(parts)

    return features


def _codes(cells: Any) -> dict[str | None, int]:
    counts = np.bincount(cells.codes, minlength=len(cells.values))
    ranked = sorted(
        zip(-counts, cells.values, strict=True), key=lambda each: (each[0], each[1] or "")
    )
    return {value: code for code, (_, value) in enumerate(ranked[:_MOST_CATEGORIES])}
