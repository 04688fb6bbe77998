"""Recurrent layers as ONNX's own RNN, GRU and LSTM operators.

tf2onnx turns a masked layer into a loop of some forty small operations, which is many times
slower. So it converts only the rest, and these towers are written out here.
"""

from typing import Any

import keras
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_ACTIVATIONS = {"tanh": "Tanh", "relu": "Relu", "sigmoid": "Sigmoid"}
# The operator, Keras's gates in ONNX's order, and the activations (None is the layer's own).
_CELLS: dict[type, tuple[str, list[int], list[str | None]]] = {
    keras.layers.SimpleRNN: ("RNN", [0], [None]),
    keras.layers.GRU: ("GRU", [0, 1, 2], ["Sigmoid", None]),
    keras.layers.LSTM: ("LSTM", [0, 3, 1, 2], ["Sigmoid", None, None]),
}


def _stack(model: keras.Model) -> list[Any]:
    kinds = keras.layers.RNN, keras.layers.Bidirectional
    return [layer for layer in model.layers if isinstance(layer, kinds)]


def _directions(layer: Any) -> list[Any]:
    is_both = isinstance(layer, keras.layers.Bidirectional)
    return [layer.forward_layer, layer.backward_layer] if is_both else [layer]


def _activation(layer: Any) -> str | None:
    return _ACTIVATIONS.get(_directions(layer)[0].activation.__name__)


def is_native(tower: keras.Model) -> bool:
    """Whether it is made of recurrent layers that ONNX knows."""
    return bool(_stack(tower)) and all(map(_activation, _stack(tower)))


def add_recurrence(head: onnx.GraphProto, model: keras.Model, tokens: str, states: str) -> None:
    """Compute an input of the graph from the tokens. The new nodes are left to be sorted."""

    def node(operator: str, *inputs: str | np.ndarray, outputs: int = 1, **options: Any) -> str:
        """Add a node, and name the last of its outputs."""
        stem = f"recurrence/{len(head.node)}"
        names = [x if isinstance(x, str) else f"{stem}/in{n}" for n, x in enumerate(inputs)]
        for name, given in zip(names, inputs, strict=True):
            if isinstance(given, np.ndarray):
                head.initializer.append(numpy_helper.from_array(given, name))
        head.node.append(
            helper.make_node(operator, names, [""] * (outputs - 1) + [stem], **options)
        )
        return stem

    # Words stand to the left of the padding, so a length says all that Keras's mask does.
    lengths = node("ReduceSum", node("Sign", tokens), np.array([1]), keepdims=0)
    table = model.get_layer("word_vectors").get_weights()[0]
    x = node("Gather", table, node("Transpose", tokens))  # (time, rows, width)
    for layer in _stack(model):
        directions = _directions(layer)
        operator, gates, activations = _CELLS[type(directions[0])]
        weights = zip(*(_weights(each, gates) for each in directions), strict=True)
        x = node(
            operator,
            x,
            *map(np.stack, weights),
            lengths,
            outputs=1 if layer.return_sequences else 2,
            hidden_size=directions[0].units,
            direction="forward" if len(directions) == 1 else "bidirectional",
            activations=[name or _activation(layer) for name in activations] * len(directions),
            **({"linear_before_reset": 1} if operator == "GRU" else {}),
        )
        # (time, directions, rows, units), or that without time: put the directions side by side.
        order = [0, 2, 1, 3] if layer.return_sequences else [1, 0, 2]
        x = node("Reshape", node("Transpose", x, perm=order), np.array([0] * len(order[2:]) + [-1]))
    if _stack(model)[-1].return_sequences:
        x = node("Transpose", x, perm=[1, 0, 2])
    head.node.append(helper.make_node("Identity", [x], [states]))

    others = [value for value in head.input if value.name not in (states, tokens)]
    del head.input[:]
    head.input.append(helper.make_tensor_value_info(tokens, TensorProto.INT32, [None, None]))
    head.input.extend(others)


def _weights(layer: Any, gates: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One direction's input weights, recurrent weights and both biases, as ONNX lays them out."""
    kernel, recurrent, bias = layer.get_weights()
    if bias.ndim == 1:  # only a GRU has a second bias
        bias = np.stack([bias, np.zeros_like(bias)])
    columns = np.arange(kernel.shape[1]).reshape(len(gates), -1)[gates].ravel()
    return kernel[:, columns].T, recurrent[:, columns].T, bias[:, columns].ravel()
