"""scikit-learn estimators over `fourfold.train`'s steps."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from fourfold.core.errors import FourfoldError
from fourfold.params.train import TrainSettings

from .frames import as_frame, coded_columns
from .network_alone import train_network

_TARGET = "y (target)"


def _is_list_with_texts(X: Any) -> bool:
    """NumPy would make a text of every number in it too."""
    return isinstance(X, list) and np.asarray(X).dtype.kind == "U"


class _DenseEstimator(BaseEstimator):
    """The parameters are the `model` and `train` settings of the same names. None means `auto`.

    `validation_fraction` of the rows is held out where `patience` needs it. The features may be
    numbers, categories, dates and texts, with blanks. `history_` has an entry an epoch.
    """

    def __init__(
        self,
        *,
        kind: str = "ann",
        recipe: str | None = None,
        layers: int | None = None,
        units: int | list[int] | None = None,
        activation: str | None = None,
        dropout: float | None = None,
        members: int | None = None,
        number_embedding: str | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        momentum: float | None = None,
        schedule: str | None = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        weight_decay: float | None = None,
        clip_norm: float | None = None,
        validation_fraction: float = 0.1,
        random_state: Any = 42,
    ) -> None:
        self.kind = kind
        self.recipe = recipe
        self.layers = layers
        self.units = units
        self.activation = activation
        self.dropout = dropout
        self.members = members
        self.number_embedding = number_embedding
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.schedule = schedule
        self.batch_size = batch_size
        self.epochs = epochs
        self.patience = patience
        self.weight_decay = weight_decay
        self.clip_norm = clip_norm
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            kind = object if _is_list_with_texts(X) else None
            rules = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 1 + reset}
            X = validate_data(self, X, reset=reset, dtype=kind, **rules)
            X = pd.DataFrame(X).infer_objects().add_prefix("x")
        if not reset:  # scikit-learn has checked the names, if there are any
            return as_frame(X, []).set_axis(self._names, axis=1)
        self._names = list((frame := as_frame(X, [])).columns)
        return frame

    def _train(self, frame: pd.DataFrame, truth: np.ndarray, **data: Any) -> None:
        check_consistent_length(frame, truth)
        stated = {name: value for name, value in self.get_params().items() if value is not None}
        stated.pop("random_state", None)
        if not 0 <= (validation := stated.pop("validation_fraction")) < 1:
            raise FourfoldError("validation_fraction must be at least 0 and under 1.")
        train = {name: stated.pop(name) for name in TrainSettings.model_fields if name in stated}
        train["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        # The caller has chosen the columns, so no guard leaves one out.
        numbers = [name for name in frame if frame[name].dtype.kind in "iuf"]
        types = dict.fromkeys(numbers, "number") | dict.fromkeys(coded_columns(frame), "category")
        data |= {"target": _TARGET, "keep": [*frame, _TARGET], "types": types}
        sections = {"data": data, "model": stated | {"blend": False}, "train": train}
        if any(frame[name].count() for name in numbers):
            sections["encode"] = {"outliers": "keep"}
        fitted = train_network(frame.assign(**{_TARGET: truth}), sections, validation)
        self._whole, self.model_, self.history_ = fitted

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        return self._whole.scores(self._whole.encoder.read(self._frame(X, reset=False)))[0]


class Classifier(ClassifierMixin, _DenseEstimator):
    """A Keras network that classifies the rows of a table. `model_` is the Keras model."""

    def fit(self, X: Any, y: Any) -> Self:
        labels = np.asarray(validate_data(self, y=y))
        frame = self._frame(X, reset=True)
        check_classification_targets(labels)
        self.classes_, truth = np.unique(labels, return_inverse=True)
        if (count := len(self.classes_)) < 2:
            raise FourfoldError("y has only one class, and a classifier needs two or more.")
        self._train(frame, truth, task="classification", positive=1 if count == 2 else None)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._scores(X)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]


class Regressor(RegressorMixin, _DenseEstimator):
    """A Keras network that predicts a number. `model_` predicts it on a scale of its own."""

    def fit(self, X: Any, y: Any) -> Self:
        values = np.asarray(validate_data(self, y=y, y_numeric=True), np.float64)
        self._train(self._frame(X, reset=True), values, task="regression")
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X)
