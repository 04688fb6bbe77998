"""What a network family gives the training loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from ..examples import Examples
from ..layout import Layout

Tensor = Any
Seeds = Iterator[int]
# The validation rows and their logits, where there are any.
HeldOut = tuple[Examples, np.ndarray] | None


@dataclass(frozen=True)
class Forward:
    """How the loop computes a model's `logits` layer: `call(inputs, training)`.

    `fused` compiles many steps into one XLA loop. Otherwise the steps run one by one, and may
    differ in shape.
    """

    call: Callable[[dict[str, Tensor], bool], Tensor]
    fused: bool


@dataclass(frozen=True)
class Defaults:
    """Values for the `model` and `train` settings that the user left out."""

    model: dict[str, Any]
    train: dict[str, Any]


def inputs_of(model: keras.Model) -> dict[str, Tensor]:
    return {tensor.name: tensor for tensor in model.inputs}


class Part:
    """The layers that lead to `end` from `starts`, and from whichever inputs they need.

    A `keras.Model` cut from inner tensors would rewire the whole model's graph, and spoil saving.
    """

    def __init__(self, model: keras.Model, starts: dict[str, Tensor], end: Tensor) -> None:
        known = {id(tensor): name for name, tensor in (inputs_of(model) | starts).items()}
        self.inputs: dict[str, Tensor] = {}
        self._nodes: list[Any] = []
        self._end = end

        def visit(tensor: Tensor) -> None:
            if id(tensor) in known:
                self.inputs[known[id(tensor)]] = tensor
                return
            operation, place, _ = tensor._keras_history
            if (node := operation._inbound_nodes[place]) not in self._nodes:
                for source in node.input_tensors:
                    visit(source)
                self._nodes.append(node)

        visit(end)
        operations = [node.operation for node in self._nodes]
        self.layers = [each for each in operations if isinstance(each, keras.Layer)]
        self.trainable_weights = [w for layer in self.layers for w in layer.trainable_weights]
        self.fixed_weights = [w for layer in self.layers for w in layer.non_trainable_weights]

    def __call__(self, tensors: dict[str, Tensor], training: bool = False) -> Tensor:
        values = {id(tensor): tensors[name] for name, tensor in self.inputs.items()}
        for node in self._nodes:
            arguments, options = node.arguments.fill_in(values)
            if isinstance(node.operation, keras.Layer):
                options = options | {"training": training}
            values[id(node.outputs[0])] = node.operation(*arguments, **options)
        return values[id(self._end)]


def body_of(model: keras.Model) -> Part:
    """What the loop trains."""
    return Part(model, {}, model.get_layer("logits").output)


def stock_forward(model: keras.Model) -> Forward:
    return Forward(body_of(model), fused=True)


@dataclass(frozen=True)
class Family:
    """`build` returns a model of stock layers with a layer named `logits`, which the loop trains.

    Its shape is (rows, outputs), or (rows, members, outputs) for an ensemble. `finish` fits what
    comes after it, once the loop is done.
    """

    defaults: Callable[[Any, Layout, int], Defaults]
    build: Callable[[Any, Layout, Examples, Seeds], keras.Model]
    forward: Callable[[keras.Model], Forward] = stock_forward
    finish: Callable[[keras.Model, Layout, Examples, HeldOut], None] | None = None
