"""scikit-learn estimators over Fourfold's dense networks and its training loop."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .errors import FourfoldError
from .examples import Examples
from .layout import Layout, Task
from .params.model import AnnSettings, WideDeepSettings
from .params.train import TrainSettings
from .training.runtime import load_tensorflow

if TYPE_CHECKING:
    import keras

_ROWS_AT_ONCE = 8192
_FEWEST_VALIDATION_ROWS = 10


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

    def _train(self, features: np.ndarray, targets: np.ndarray, task: Task, outputs: int) -> None:
        model, train = self._settings()
        load_tensorflow()
        from .networks.network import build_network, settle
        from .training.fit import Fit
        from .training.loop import train_epochs
        from .training.reuse import attached

        self.scaler_ = StandardScaler().set_output(transform="default").fit(features)
        examples = Examples({"features": self._scaled(features)}, targets)
        layout = Layout(task, outputs, features=features.shape[1], numbers=features.shape[1])
        model, train = settle(model, train, layout, len(examples))
        held, validation = int(len(examples) * self.validation_fraction), None
        if train.patience and held >= _FEWEST_VALIDATION_ROWS:
            order = np.random.default_rng(train.seed).permutation(len(examples))
            validation, examples = examples.take(order[:held]), examples.take(order[held:])

        fit = Fit(build_network(model, train, layout, examples), examples, validation, [])
        with attached([fit]):
            for _ in train_epochs([fit]):
                fit.require_finite()
            fit.finish()
        self.model_: keras.Model = fit.network.model
        self.history_ = fit.progress.history

    def _scaled(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self.scaler_.transform(features), np.float32)

    def _outputs(self, data: Any) -> np.ndarray:
        check_is_fitted(self)
        features = self._scaled(np.asarray(validate_data(self, data, reset=False)))
        # Matrix kernels round a ragged edge differently, so that no row is left on one.
        padded = np.pad(features, ((0, -len(features) % 64), (0, 0)))
        parts = np.split(padded, range(_ROWS_AT_ONCE, len(padded), _ROWS_AT_ONCE))
        outputs = [self.model_({"features": part}).numpy() for part in parts]
        return np.concatenate(outputs)[: len(features)]


class Classifier(ClassifierMixin, _DenseEstimator):
    """A dense Keras network that classifies rows of numbers. `model_` is the Keras model."""

    def fit(self, X: Any, y: Any) -> Self:
        features, labels = map(np.asarray, validate_data(self, X, y))
        check_classification_targets(labels)
        self.classes_, targets = np.unique(labels, return_inverse=True)
        if (count := len(self.classes_)) < 2:
            raise FourfoldError("y has only one class, and a classifier needs two or more.")
        task, outputs = ("binary", 1) if count == 2 else ("multiclass", count)
        self._train(features, targets.astype(np.int32), task, outputs)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return np.hstack([1 - outputs, outputs]) if len(self.classes_) == 2 else outputs

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]


class Regressor(RegressorMixin, _DenseEstimator):
    """A dense Keras network that predicts a number. `model_` predicts its standardised value."""

    def fit(self, X: Any, y: Any) -> Self:
        features, values = map(np.asarray, validate_data(self, X, y, y_numeric=True))
        self.target_mean_, self.target_scale_ = float(values.mean()), float(values.std()) or 1.0
        targets = (values - self.target_mean_) / self.target_scale_
        self._train(features, targets.astype(np.float32), "regression", 1)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0].astype(np.float64) * self.target_scale_ + self.target_mean_
