"""Writing small ONNX graphs, and setting whole ones side by side."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..data.examples import Layout, kind_of

OPSET = 18
ML = "ai.onnx.ml"
_IR_VERSION = 10


class Graph:
    """Values are known by name. Names follow the order of the calls, so the bytes never vary."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._count = layout, 0
        self._graph = onnx.GraphProto(name="graph")
        self._opsets = {"": OPSET}

    def _name(self) -> str:
        self._count += 1
        return f"b{self._count}"

    def input(self, name: str) -> str:
        """One of the inputs of fixed width that `Layout` lists."""
        kind = onnx.TensorProto.INT32 if name == "categories" else onnx.TensorProto.FLOAT
        shape = np.ravel(self._layout.arrays.get(name) or getattr(self._layout, kind_of(name)))
        self._take_input(helper.make_tensor_value_info(name, kind, ["rows", *shape.tolist()]))
        return name

    def _take_input(self, value: onnx.ValueInfoProto) -> None:
        if all(each.name != value.name for each in self._graph.input):
            self._graph.input.append(value)

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input that is no name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        if attributes.get("domain") == ML:
            self._opsets[ML] = 5
        self._graph.node.append(helper.make_node(operation, names, [self._name()], **attributes))
        return self._graph.node[-1].output[0]

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._graph.initializer.append(numpy_helper.from_array(array, name := self._name()))
        return name

    def joined(self, names: list[str]) -> str:
        return names[0] if len(names) == 1 else self("Concat", *names, axis=1)

    def include(self, content: bytes) -> str:
        """Add a whole model that reads the same inputs, and give the name of its output."""
        model = onnx.load_from_string(content)
        self._opsets |= {each.domain: each.version for each in model.opset_import}
        shared, prefix = {each.name for each in model.graph.input} | {""}, self._name()
        for value in model.graph.input:
            self._take_input(value)
        del model.graph.input[:]
        _rename(model.graph, f"{prefix}_", shared)
        self._graph.node.extend(model.graph.node)
        self._graph.initializer.extend(model.graph.initializer)
        return model.graph.output[0].name

    def finished(self, output: str) -> bytes:
        self._graph.node.append(helper.make_node("Identity", [output], ["output"]))
        kind = onnx.TensorProto.FLOAT
        self._graph.output.append(
            helper.make_tensor_value_info("output", kind, ["rows", "outputs"])
        )
        used = {node.domain for node in self._graph.node} | {""}
        opsets = [helper.make_opsetid(domain, self._opsets[domain]) for domain in sorted(used)]
        return helper.make_model(
            self._graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="fourfold"
        ).SerializeToString()


def _rename(graph: onnx.GraphProto, prefix: str, shared: set[str]) -> None:
    def renamed(name: str) -> str:
        return name if name in shared else prefix + name

    for value in (*graph.input, *graph.output, *graph.initializer):
        value.name = renamed(value.name)
    for node in graph.node:
        node.input[:], node.output[:] = [*map(renamed, node.input)], [*map(renamed, node.output)]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, prefix, shared)
