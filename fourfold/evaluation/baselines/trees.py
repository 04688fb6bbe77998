"""Gradient-boosted trees, the model to beat on a table."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ...data.encoder import Encoder
from ...data.rows import take_cells
from ...features.feature import Feature
from ...params.encode import EncodePlan
from .exercise import Exercise, Learner, Material

_MOST_ROWS = 1_000_000
_MOST_CELLS = 30_000_000
_MOST_CATEGORIES = 254  # and one for the rest: scikit-learn's limit
_MOST_ANSWERS = 10_000_000  # rows times outputs: every class has a gradient for every row
# A tree's work is its rows times columns, and more for each leaf. This much is about a minute's.
_WORK, _LEAF_ROWS, _LEAF_WORK = 5e9, 300, 20_000
_USUAL_ROUNDS, _MOST_ROUNDS, _FEWEST_ROUNDS = 100, 1000, 10


def boosted_trees(material: Material) -> Learner | None:
    """None where the data has only texts and images."""
    dataset, outputs = material.dataset, material.target.width
    if all(feature.has_parts for feature in dataset.features):
        return None
    fitting = material.training_rows(min(200_000, _MOST_CELLS // len(dataset.columns)))
    features = Encoder.fit(dataset, fitting, EncodePlan()).features

    def columns(rows: np.ndarray) -> list[tuple[np.ndarray, bool]]:
        cells = dataset.read()
        used = [each for each in features if each.scales or each.id_count or each.indicator_count]
        return [pair for f in used for pair in _columns(f, take_cells(cells[f.name], rows))]

    # scikit-learn can't bin a column that is blank in every training row.
    kinds = [(is_coded, not np.isnan(each).all()) for each, is_coded in columns(fitting[:20_000])]
    are_coded, are_filled = np.array(kinds).T

    def matrix(rows: np.ndarray) -> np.ndarray:
        return np.where(are_filled, np.column_stack([each for each, _ in columns(rows)]), 0.0)

    width = len(kinds)
    rows = material.training_rows(min(_MOST_ROWS, _MOST_CELLS // width, _MOST_ANSWERS // outputs))
    # Large trees learn a small table's noise, and a round grows a tree for each class.
    leaves = int(np.clip(len(rows) // 100, 4, 31 if outputs <= 10 else 8))
    affordable = _WORK / outputs / (len(rows) * width + leaves * (_LEAF_ROWS * width + _LEAF_WORK))
    steering = material.steering_rows()
    most_rounds = _USUAL_ROUNDS if steering is None else _MOST_ROUNDS
    rounds = int(np.clip(affordable, _FEWEST_ROUNDS, most_rounds))
    training, held_out = matrix(rows), None if steering is None else matrix(steering)

    def fit(part: Exercise) -> Any:
        is_amount = part.target.is_amount
        model: Any = (
            HistGradientBoostingRegressor if is_amount else HistGradientBoostingClassifier
        )(
            max_iter=rounds,
            learning_rate=0.1 if rounds >= _USUAL_ROUNDS else 0.2,
            max_leaf_nodes=leaves,
            min_samples_leaf=int(np.clip(len(rows) // 20, 1, 20)),
            l2_regularization=1.0,
            categorical_features=are_coded,  # pyright: ignore[reportArgumentType]
            early_stopping=steering is not None,  # pyright: ignore[reportArgumentType]
            tol=0.0,
            random_state=0,
        )
        steered = {} if steering is None else {"X_val": held_out, "y_val": part.truth[steering]}
        return model.fit(training, part.truth[rows], **steered)

    def method(models: list[Any]) -> str:
        stop = "" if steering is None else ", stopped by the validation rows"
        return f"{max(m.n_iter_ for m in models):,} rounds of histogram gradient boosting{stop}"

    return Learner(rows, matrix, width, fit, "trees", "boosted trees", method)


def _columns(feature: Feature, cells: Any) -> list[tuple[np.ndarray, bool]]:
    """Numbers and blanks as they are, and categories as codes, which the trees split natively."""
    if feature.scales:
        return [(each, False) for each in feature.amounts(cells)]
    if feature.id_count:
        return [(np.minimum(feature.ids(cells), _MOST_CATEGORIES), feature.id_count > 3)]
    table, codes = feature.indicators(cells)
    return [(each, False) for each in table[codes].T]
