"""A pretrained encoder's `Ops` in TensorFlow, through which its upper blocks can be trained."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from ..pretrained.architecture import Tensor, Weights


class Variables(dict[str, Any]):
    """Those of the weights that were asked for, each made a variable then."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, tf.Variable(tf.constant(self.weights[name])))

    def layer(self, name: str) -> tuple[Any, Any]:
        return self[f"{name}.weight"], self[f"{name}.bias"]


def padded(rows: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's states from ONNX as one batch for `TensorFlowOps`, and its mask."""
    if rows[0].ndim == 3:
        return np.stack(rows).transpose(0, 2, 3, 1), np.ones((len(rows), 1), np.float32)
    lengths = np.array([len(states) for states in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    batch = np.zeros((*mask.shape, rows[0].shape[1]), np.float32)
    batch[mask] = np.concatenate(rows)
    return batch, mask.astype(np.float32)


class TensorFlowOps:
    """Maps have their channels last. `mask` is (rows, places), with 0 where a text is padded."""

    def __init__(self, variables: Variables, mask: Tensor) -> None:
        self._variables, self._mask = variables, mask

    def linear(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self._variables.layer(name)
        flat = tf.matmul(tf.reshape(x, (-1, weight.shape[1])), weight, transpose_b=True)
        return tf.reshape(tf.nn.bias_add(flat, bias), (tf.shape(x)[0], -1, weight.shape[0]))

    def norm(self, x: Tensor, name: str, epsilon: float) -> Tensor:
        scale, offset = self._variables.layer(name)
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
        return centred * tf.math.rsqrt(variance + epsilon) * scale + offset

    def convolve(self, x: Tensor, name: str, stride: int) -> Tensor:
        weight, bias = self._variables.layer(name)
        edges: Any = [[0, 0], *[[weight.shape[-1] // 2] * 2] * 2, [0, 0]]
        kernel = tf.transpose(weight, (2, 3, 1, 0))
        return tf.nn.conv2d(x, kernel, stride, edges) + bias

    def activate(self, x: Tensor, kind: str) -> Tensor:
        if kind == "gelu":  # TensorFlow's own is slower, as it uses erfc
            return x * (0.5 + 0.5 * tf.math.erf(x * 0.5**0.5))
        return tf.nn.relu(x) if kind == "relu" else tf.nn.gelu(x, approximate=True)

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        return x + y

    def join(self, vectors: Sequence[Tensor]) -> Tensor:
        return tf.concat(vectors, 1)

    def first(self, x: Tensor) -> Tensor:
        return x[:, 0]

    def mean(self, x: Tensor) -> Tensor:
        shares = self._mask / tf.reduce_sum(self._mask, 1, keepdims=True)
        return tf.reduce_sum(x * shares[..., None], 1)

    def mean_of_maps(self, x: Tensor) -> Tensor:
        return tf.reduce_mean(x, (1, 2))

    def attend(self, parts: Sequence[Tensor], heads: int, bias: str | None) -> Tensor:
        rows, places, width = tf.shape(parts[0])[0], tf.shape(parts[0])[1], parts[0].shape[-1]
        queries, keys, values = (
            tf.transpose(tf.reshape(each, (rows, places, heads, width // heads)), (0, 2, 1, 3))
            for each in parts
        )
        scores = tf.matmul(queries * (width // heads) ** -0.5, keys, transpose_b=True)
        scores += (self._mask[:, None, None] - 1) * 1e9
        if bias:  # the lower blocks share it, so it stays as it is
            scores += tf.constant(self._variables.weights[bias])[:, :, :places, :places]
        mixed = tf.matmul(tf.nn.softmax(scores), values)
        return tf.reshape(tf.transpose(mixed, (0, 2, 1, 3)), (rows, places, width))
