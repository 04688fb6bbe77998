"""`Ops` that write an ONNX graph, with the same bytes for the same weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .architecture import Weights

_OPSET, _IR_VERSION = 23, 11  # the first with Attention
_RUNTIME = "com.microsoft"
_LEVELS = 127
# Without VNNI, x86 adds pairs of products in 16 bits. Larger weights need a slower kernel.
_WEIGHT_LEVELS = 64
_ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "relu": ("Relu", {}),
    "gelu": ("Gelu", {}),
    "gelu_tanh": ("Gelu", {"approximate": "tanh"}),
}
INPUTS = {"text": (onnx.TensorProto.INT64, 2), "image": (onnx.TensorProto.UINT8, 4)}


class OnnxOps:
    """A tensor is its name. With `int8`, dense layers multiply bytes, which is thrice as fast.

    Nothing is ever padded, and each token is scaled to bytes by its own largest value. ONNX
    Runtime's quantizer takes one scale for a whole batch, which makes a row's vector depend on the
    other rows.
    """

    def __init__(self, weights: Weights, *, int8: bool, prefix: str = "") -> None:
        self.weights, self._int8, self._prefix = weights, int8, prefix
        self._nodes: dict[Any, onnx.NodeProto] = {}
        self._constants: dict[str, onnx.TensorProto] = {}

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a tensor or a constant. Asking for the same node again gives the first."""
        names = [each if isinstance(each, str) else self._small(each) for each in inputs]
        key = (kind, *names, repr(attributes))
        if key not in self._nodes:
            output = f"{self._prefix}v{len(self._nodes)}"
            self._nodes[key] = helper.make_node(kind, names, [output], **attributes)
        return self._nodes[key].output[0]

    def rename(self, tensor: str, name: str) -> None:
        self._nodes[name] = helper.make_node("Identity", [tensor], [name])

    def _small(self, value: Any) -> str:
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        return self.constant(f"{self._prefix}{array.dtype}{array.tolist()}", array)

    def constant(self, name: str, array: np.ndarray | None = None) -> str:
        if name not in self._constants:
            array = self.weights[name] if array is None else array
            self._constants[name] = numpy_helper.from_array(array, name)
        return name

    def model(self, kind: str, output: str) -> onnx.ModelProto:
        """Its input is called `kind`."""
        element, rank = INPUTS[kind]
        graph = helper.make_graph(
            list(self._nodes.values()),
            "encoder",
            [helper.make_tensor_value_info(kind, element, [None] * rank)],
            [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)],
            list(self._constants.values()),
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="fourfold"
        )

    # What only the first stage needs

    def look_up(self, ids: str, name: str) -> str:
        if not self._int8:
            return self.node("Gather", self.constant(name), ids)
        table, scales = _as_bytes(self.weights[name], _LEVELS)
        rows = self.node("Gather", self.constant(name, table), ids)
        scale = self.node("Gather", self.constant(f"{name}.scale", scales[:, None]), ids)
        return self.node("Mul", self.node("Cast", rows, to=onnx.TensorProto.FLOAT), scale)

    def leading(self, name: str, axes: list[int], like: str) -> str:
        """As much of a table as `like` has places."""
        ends = self.node("Expand", self.node("Shape", like, start=1, end=2), [len(axes)])
        return self.node("Slice", self.constant(name), [0] * len(axes), ends, axes)

    def maps(self, pixels: str, mean: Sequence[float], deviation: Sequence[float]) -> str:
        """From uint8 (rows, height, width, 3) to standardised (rows, 3, height, width)."""
        centre, spread = (255 * np.array(v, np.float32)[:, None, None] for v in (mean, deviation))
        x = self.node("Transpose", pixels, perm=[0, 3, 1, 2])
        x = self.node("Cast", x, to=onnx.TensorProto.FLOAT)
        return self.node("Div", self.node("Sub", x, centre), spread)

    def layer(self, name: str) -> list[str]:
        return [self.constant(f"{name}.weight"), self.constant(f"{name}.bias")]

    # Ops

    def linear(self, x: str, name: str) -> str:
        weight = self.weights[f"{name}.weight"]
        if self._int8:
            matrix, scales = _as_bytes(weight, _WEIGHT_LEVELS)
            step, zero = 1 / _LEVELS, np.uint8(128)
            top = self.node("Max", self.node("ReduceMax", self.node("Abs", x), [-1]), 1e-12)
            product = self.node(
                "MatMulIntegerToFloat",
                self.node("QuantizeLinear", self.node("Div", x, top), step, zero),
                self.constant(f"{name}.weight", matrix.T),
                step,
                self.constant(f"{name}.scale", scales),
                zero,
                domain=_RUNTIME,
            )
            product = self.node("Mul", product, top)
        else:
            product = self.node("MatMul", x, self.constant(f"{name}.weight", weight.T))
        return self.add(product, self.constant(f"{name}.bias"))

    def norm(self, x: str, name: str, epsilon: float) -> str:
        return self.node("LayerNormalization", x, *self.layer(name), epsilon=epsilon)

    def convolve(self, x: str, name: str, stride: int) -> str:
        pads = [self.weights[f"{name}.weight"].shape[-1] // 2] * 4
        return self.node("Conv", x, *self.layer(name), strides=[stride] * 2, pads=pads)

    def activate(self, x: str, kind: str) -> str:
        operator, attributes = _ACTIVATIONS[kind]
        return self.node(operator, x, **attributes)

    def add(self, x: str, y: str) -> str:
        return self.node("Add", x, y)

    def join(self, vectors: Sequence[str]) -> str:
        return self.node("Concat", *vectors, axis=1)

    def first(self, x: str) -> str:
        return self.node("Gather", x, 0, axis=1)

    def mean(self, x: str) -> str:
        # ReduceMean adds up in one order for a lone row, and in another for several.
        places = self.node("Shape", x, start=1, end=2)
        share = self.node("Div", 1.0, self.node("Cast", places, to=onnx.TensorProto.FLOAT))
        shares = self.node("Expand", share, self.node("Concat", [1], places, axis=0))
        return self.node("Flatten", self.node("MatMul", shares, x))

    def mean_of_maps(self, x: str) -> str:
        return self.node("Flatten", self.node("GlobalAveragePool", x))

    def attend(self, parts: Sequence[str], heads: int, bias: str | None) -> str:
        added = [self.leading(bias, [2, 3], parts[0])] if bias else []
        return self.node("Attention", *parts, *added, q_num_heads=heads, kv_num_heads=heads)


def _as_bytes(matrix: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row as int8, and its scale."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / np.float32(levels)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
