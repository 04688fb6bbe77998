"""What the four presets are made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import keras

from ..data.examples import Layout

Tensor = Any
Seeds = Iterator[int]


@dataclass(frozen=True)
class Tower:
    """Reads one column's own input, such as its pixels.

    `run(input, training)` gives what `model` does, faster. `fused` says that many such steps can be
    one XLA loop. `pooled(states, get_input, is_joined)` makes one vector of the result, with
    stock layers. `is_joined` says that the network has other columns too.
    """

    model: keras.Model
    run: Callable[[Tensor, bool], Tensor]
    fused: bool
    pooled: Callable[[Tensor, Callable[[], Tensor], bool], Tensor]


@dataclass(frozen=True)
class Defaults:
    """Values for the `model` and `train` settings that the user left out."""

    model: dict[str, Any]
    train: dict[str, Any]


@dataclass(frozen=True)
class Family:
    """`tower(settings, input, size, seeds)` reads each input of the kind that it `reads`.

    `trunk(settings, layout, examples, seeds, ports)` gives the logits with no towers at all.
    """

    defaults: Callable[[Any, Layout, int], Defaults]
    reads: str | None = None
    tower: Callable[[Any, Tensor, Any, Seeds], Tower] | None = None
    trunk: Callable[..., Tensor] | None = None


def layers_of(model: keras.Model) -> list[Any]:
    """With those of the models within it."""
    return [
        inner
        for layer in model.layers
        for inner in (layers_of(layer) if isinstance(layer, keras.Model) else [layer])
    ]
