"""Building a network of any family from the user's settings."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from ..errors import SettingError
from ..examples import Examples
from ..layout import Layout
from ..params.model import NetworkSettings
from ..params.train import TrainSettings
from . import convolutional, dense, recurrent
from .family import Family
from .parts import check_stack

FAMILIES: dict[str, Family] = {
    "ann": dense.FAMILY,
    "wide_deep": dense.FAMILY,
    "rnn": recurrent.FAMILY,
    "cnn": convolutional.FAMILY,
}

_KERAS_RATES = {"sgd": 0.01}
_PLAIN_TRAINING = {
    "optimizer": "adam",
    "schedule": "constant",
    "batch_size": 32,
    "patience": 0,
    "momentum": 0.0,
    "weight_decay": 0.0,
    "clip_norm": 0.0,
    "average_weights": False,
    "augment": [],
}
_TUNED_TRAINING = _PLAIN_TRAINING | {"optimizer": "adamw", "schedule": "cosine", "patience": 20}


@dataclass(frozen=True)
class Network:
    """A Keras model, with the settings that it is built and trained by: none is left open."""

    model: keras.Model
    layout: Layout
    settings: NetworkSettings
    training: TrainSettings

    @property
    def family(self) -> Family:
        return FAMILIES[self.settings.kind]

    @property
    def architecture(self) -> tuple:
        """Networks that agree in this compute the same function of their weights."""
        return (
            self.layout,
            self.settings.model_dump_json(),
            tuple(tuple(weight.shape) for weight in self.model.weights),
            tuple(
                each.scale for each in self.model.layers if isinstance(each, keras.layers.Rescaling)
            ),
        )


def build_network(
    settings: NetworkSettings, training: TrainSettings, layout: Layout, examples: Examples
) -> Network:
    """Fill in what the settings leave out, to suit the training examples, and build the model."""
    settings, training = settle(settings, training, layout, len(examples))
    check_stack(settings.widths)
    seeds = iter(np.random.default_rng(training.seed).integers(2**31 - 1, size=1024).tolist())
    model = FAMILIES[settings.kind].build(settings, layout, examples, seeds)
    return Network(model, layout, settings, training)


def settle(
    settings: NetworkSettings, training: TrainSettings, layout: Layout, rows: int
) -> tuple[NetworkSettings, TrainSettings]:
    _check_training(training, layout)
    defaults = FAMILIES[settings.kind].defaults(settings, layout, rows)
    shared = {"activation": "relu", "dropout": 0.0}
    shape = {"layers": len(settings.units)} if isinstance(settings.units, list) else {}
    recipe = {"recipe": "tuned" if settings.is_tuned else "plain"}

    base = _TUNED_TRAINING if settings.is_tuned else _PLAIN_TRAINING
    for_training = base | {"learning_rate": 0.001} | defaults.train
    if training.optimizer in _KERAS_RATES:
        for_training["learning_rate"] = _KERAS_RATES[training.optimizer]
    if training.optimizer == "adamw" and not settings.is_tuned:
        for_training["weight_decay"] = 0.004

    for_model = shared | defaults.model | shape | recipe
    return _filled(settings, for_model), _filled(training, for_training)


def _filled(settings: Any, defaults: dict[str, Any]) -> Any:
    open_ones = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return settings.model_copy(update=open_ones)


def _check_training(training: TrainSettings, layout: Layout) -> None:
    if training.class_weights != "none" and layout.task == "regression":
        raise SettingError(
            "train.class_weights", "needs classes, but the target is a number. Remove it."
        )
    if training.augment and layout.image is None:
        raise SettingError("train.augment", "changes images, and this data has none. Remove it.")
