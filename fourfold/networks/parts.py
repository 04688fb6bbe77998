"""Layers that all families share."""

import math
from itertools import pairwise
from typing import Any

import keras
from keras import layers

from ..errors import SettingError
from ..layout import Layout
from .family import Seeds, Tensor

Initializer = Any  # Keras's signatures admit only names
_MOST_WEIGHTS = 200_000_000
_OUTPUT_ACTIVATIONS = {"binary": "sigmoid", "multiclass": "softmax", "regression": "linear"}


def glorot(seeds: Seeds) -> Initializer:
    return keras.initializers.GlorotUniform(seed=next(seeds))


def uniform(limit: float, seeds: Seeds) -> Initializer:
    return keras.initializers.RandomUniform(-limit, limit, seed=next(seeds))


def normal(deviation: float, seeds: Seeds) -> Initializer:
    return keras.initializers.RandomNormal(0, deviation, seed=next(seeds))


def check_size(weights: int) -> None:
    if weights > _MOST_WEIGHTS:
        raise SettingError(
            "model.units",
            f"makes {weights:,} weights or more, and the limit is "
            f"{_MOST_WEIGHTS:,}. Use fewer units or layers, or smaller inputs.",
        )


def check_stack(widths: list[int], weights_per_link: int = 1) -> None:
    check_size(weights_per_link * sum(map(math.prod, pairwise(widths))))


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
