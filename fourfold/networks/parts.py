"""Layers that all families share."""

from typing import Any

import keras
from keras import layers

from ..errors import SettingError
from ..layout import Layout
from .family import Seeds, Tensor

Initializer = Any  # Keras's signatures admit only names
MOST_WEIGHTS_IN_A_LAYER = 200_000_000
_OUTPUT_ACTIVATIONS = {"binary": "sigmoid", "multiclass": "softmax", "regression": "linear"}


def glorot(seeds: Seeds) -> Initializer:
    return keras.initializers.GlorotUniform(seed=next(seeds))


def uniform(limit: float, seeds: Seeds) -> Initializer:
    return keras.initializers.RandomUniform(-limit, limit, seed=next(seeds))


def normal(deviation: float, seeds: Seeds) -> Initializer:
    return keras.initializers.RandomNormal(0, deviation, seed=next(seeds))


def check_size(weights: int) -> None:
    if weights > MOST_WEIGHTS_IN_A_LAYER:
        raise SettingError(
            "model.units",
            f"makes a layer of {weights:,} weights, and the limit is "
            f"{MOST_WEIGHTS_IN_A_LAYER:,}. Use fewer units, or smaller inputs.",
        )


def dense(x: Tensor, units: int, activation: str | None, seeds: Seeds, name: str) -> Tensor:
    check_size(x.shape[-1] * units)
    return layers.Dense(units, activation, kernel_initializer=glorot(seeds), name=name)(x)


def dropout(x: Tensor, share: float | None, seeds: Seeds, name: str) -> Tensor:
    seed = next(seeds)  # drawn either way, so that dropout doesn't change the start weights
    return layers.Dropout(share, seed=seed, name=name)(x) if share else x


def join(parts: list[Tensor], name: str) -> Tensor:
    return parts[0] if len(parts) == 1 else layers.Concatenate(name=name)(parts)


def answer(logits: Tensor, layout: Layout) -> Tensor:
    """Probabilities or values, averaged over an ensemble's members."""
    activation = _OUTPUT_ACTIVATIONS[layout.task]
    if len(logits.shape) == 2:
        return layers.Activation(activation, name="output")(logits)
    each = layers.Activation(activation, name="member_outputs")(logits)
    return layers.GlobalAveragePooling1D(name="output")(each)
