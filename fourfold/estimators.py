"""scikit-learn estimators over Fourfold's dense networks and its training loop."""

from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .core.errors import FourfoldError
from .data.dataset import Dataset
from .data.encoder import Encoder
from .data.examples import Inputs
from .data.rows import Rows
from .data.splitting import split_rows
from .features.column import Column
from .files.places import Places
from .model.model import Model
from .params.encode import EncodePlan, EncodeSettings
from .params.model import AnnSettings, WideDeepSettings
from .params.split import SplitSettings
from .params.train import TrainSettings
from .targets.amount import Amount
from .targets.classes import ManyClasses, TwoClasses
from .targets.target import Target
from .training.runtime import load_tensorflow

if TYPE_CHECKING:
    import keras

_FEWEST_VALIDATION_ROWS = 10
_ROWS_AT_ONCE = 4096


class _DenseEstimator(BaseEstimator):
    """The parameters are the `model` and `train` settings of the same names. None means `auto`.

    `validation_fraction` of the rows is held out where `patience` needs it. The features must be
    numbers, and are standardised. After `fit`, `history_` has an entry an epoch.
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

    def _settings(self) -> tuple[AnnSettings | WideDeepSettings, TrainSettings]:
        # Searches hand over NumPy's numbers and tuples.
        given = {name: np.asarray(value).tolist() for name, value in self.get_params().items()}
        given["seed"] = int(check_random_state(self.random_state).randint(2**31 - 1))
        if not 0 <= self.validation_fraction < 1:
            raise FourfoldError("validation_fraction must be at least 0 and under 1.")
        section = WideDeepSettings if self.kind == "wide_deep" else AnnSettings
        try:
            model, train = (
                TypeAdapter(each).validate_python(
                    {k: given[k] for k in given & each.model_fields.keys()}
                )
                for each in (section, TrainSettings)
            )
        except ValidationError as error:
            first = error.errors()[0]
            name = first["loc"][0] if first["loc"] else "A parameter"
            raise FourfoldError(f"{name} can't be {first['input']!r}: {first['msg']}") from None
        return model, train  # pyright: ignore[reportReturnType]

    def _train(self, matrix: np.ndarray, target: Target, truth: np.ndarray) -> None:
        model, train = self._settings()
        load_tensorflow()
        from .networks.network import build_network
        from .training.finishing import finish
        from .training.fit import Fit
        from .training.loop import train_epochs
        from .training.reuse import attached

        rows, numbers = _as_rows(matrix), np.arange(len(matrix))
        columns = [Column(name, "number") for name in rows.columns]
        places = Places([""], numbers * 0, numbers)
        dataset = Dataset(columns, lambda: rows, [target], [truth], numbers.astype("u8"), places)
        stops = model.is_tuned if train.patience is None else train.patience > 0
        is_worth_it = stops and len(matrix) * self.validation_fraction >= _FEWEST_VALIDATION_ROWS
        shares = {"test": 0, "validation": self.validation_fraction * is_worth_it}
        split = split_rows(dataset, SplitSettings.model_construct(**shares, seed=train.seed))
        plan = EncodePlan(settings=EncodeSettings(outliers="keep"))
        encoder = Encoder.fit(dataset, split.train, plan)
        examples, held = (
            encoder.examples(dataset, each) for each in (split.train, split.validation)
        )
        fit = Fit(build_network(model, train, encoder.layout, examples), examples, held)
        with attached([fit]):
            for _ in train_epochs([fit]):
                fit.require_finite()
            finish(fit)
        self.model_: keras.Model = fit.network.model
        self.history_ = fit.progress.history
        self._whole = Model(encoder, [(partial(_keras_outputs, self.model_), 1.0)])

    def _scores(self, data: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._whole.scores(_as_rows(np.asarray(validate_data(self, data, reset=False))))[0]


def _as_rows(matrix: np.ndarray) -> Rows:
    return Rows({f"x{place}": cells.astype(np.float64) for place, cells in enumerate(matrix.T)})


def _keras_outputs(model: keras.Model, inputs: Inputs) -> np.ndarray:
    # Matrix kernels round a ragged edge differently, so that no row is left on one.
    features = inputs["features"]
    padded = np.pad(features, ((0, -len(features) % 64), (0, 0)))
    batches = np.split(padded, range(_ROWS_AT_ONCE, len(padded), _ROWS_AT_ONCE))
    return np.concatenate([model({"features": each}) for each in batches])[: len(features)]


class Classifier(ClassifierMixin, _DenseEstimator):
    """A dense Keras network that classifies rows of numbers. `model_` is the Keras model."""

    def fit(self, X: Any, y: Any) -> Self:
        features, labels = map(np.asarray, validate_data(self, X, y))
        check_classification_targets(labels)
        self.classes_, truth = np.unique(labels, return_inverse=True)
        if (count := len(self.classes_)) < 2:
            raise FourfoldError("y has only one class, and a classifier needs two or more.")
        target = (TwoClasses if count == 2 else ManyClasses)("y", [*range(count)])
        self._train(features, target, truth.astype(np.int32))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._scores(X)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]


class Regressor(RegressorMixin, _DenseEstimator):
    """A dense Keras network that predicts a number. `model_` predicts its standardised value."""

    def fit(self, X: Any, y: Any) -> Self:
        features, values = map(np.asarray, validate_data(self, X, y, y_numeric=True))
        self._train(features, Amount("y"), values.astype(np.float64))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X)
