"""Layers that all families share."""

import math
from itertools import pairwise
from typing import Any

import keras
from keras import layers

from ..core.errors import SettingError
from ..data.examples import Layout, is_padded, kind_of
from .family import Seeds, Tensor

Initializer = Any  # Keras's signatures admit only names
_MOST_WEIGHTS = 200_000_000


class Ports(dict[str, Tensor]):
    """A model's inputs, each made when a layer first asks for it."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def __missing__(self, name: str) -> Tensor:
        if kind_of(name) == "pixels":
            shape, dtype = self._layout.arrays[name], "uint8"
        elif kind_of(name) == "vectors":
            shape, dtype = (self._layout.arrays[name],), "float32"
        elif is_padded(name):
            shape, dtype = (None,), "int32"
        else:
            shape, dtype = (
                (getattr(self._layout, name),),
                "float32" if name == "features" else "int32",
            )
        return self.setdefault(name, keras.Input(shape, dtype=dtype, name=name))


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
    """Each target's probabilities or values, side by side, averaged over an ensemble's members."""
    heads = [logits[..., span] for span in layout.spans] if layout.spans[1:] else [logits]
    each = [
        layers.Activation(target.activation, name=f"head_{place}")(head)
        for place, (target, head) in enumerate(zip(layout.targets, heads, strict=True), 1)
    ]
    return mean_of_members(join(each, "heads"), "output")


def mean_of_members(x: Tensor, name: str) -> Tensor:
    return x if len(x.shape) == 2 else layers.GlobalAveragePooling1D(name=name)(x)
