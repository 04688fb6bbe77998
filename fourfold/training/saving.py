"""Writing a model as `.keras` and as ONNX, with the same bytes for the same weights."""

import contextlib
import io
import itertools
import json
import re
import shutil
import warnings
import zipfile
from pathlib import Path

import keras
import onnx
import tensorflow as tf

from ..files import replacing
from ..networks.family import inputs_of
from .onnx_recurrence import add_recurrence, head_of

_OPSET = 18


def save_keras(model: keras.Model, path: Path) -> None:
    """Keras stamps the file with the time and with objects' addresses, so take those out."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as steady:
        model.save(path)
        with zipfile.ZipFile(path) as stamped:
            for name in sorted(stamped.namelist()):
                with steady.open(zipfile.ZipInfo(name), "w", force_zip64=True) as entry:
                    if name.endswith(".json"):
                        entry.write(_steady_json(stamped.read(name).decode()).encode())
                    else:
                        shutil.copyfileobj(stamped.open(name), entry)


def _steady_json(text: str) -> str:
    numbers: dict[str, int] = {}

    def renumber(found: re.Match[str]) -> str:
        return f"{found[1]}{numbers.setdefault(found[0], len(numbers) + 1)}"

    text = re.sub(r'("shared_object_id": |"keras_tensor_)\d+', renumber, text)
    return json.dumps(
        {key: value for key, value in json.loads(text).items() if key != "date_saved"}
    )


def save_onnx(model: keras.Model, path: Path) -> None:
    head = head_of(model)
    signature = {
        name: tf.TensorSpec(tensor.shape, tensor.dtype, name=name)
        for name, tensor in inputs_of(head).items()
    }
    with replacing(path) as draft:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            head.export(
                str(draft), "onnx", verbose=False, input_signature=[signature], opset_version=_OPSET
            )
        exported = onnx.load(draft)
        if head is not model:
            add_recurrence(exported.graph, model)
        names = {name: name for name in model.input} | {exported.graph.output[0].name: "output"}
        exported.graph.CopyFrom(_Renamer(names).graph(exported.graph))
        for value in (*exported.graph.input, *exported.graph.output):
            value.type.tensor_type.shape.dim[0].dim_param = "rows"
        opsets = sorted(exported.opset_import, key=lambda opset: opset.domain)
        draft.write_bytes(
            onnx.helper.make_model(
                exported.graph,
                opset_imports=opsets,
                ir_version=exported.ir_version,
                producer_name="fourfold",
            ).SerializeToString()
        )


class _Renamer:
    """tf2onnx's names and order vary from run to run. These follow from the graph's structure."""

    def __init__(self, names: dict[str, str]) -> None:
        self._names = names | {"": ""}
        self._numbers = itertools.count()

    def _name(self, old: str) -> str:
        if old not in self._names:
            self._names[old] = f"v{next(self._numbers)}"
        return self._names[old]

    def _value(self, old: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
        value = onnx.helper.make_value_info(self._name(old.name), old.type)
        for dimension in value.type.tensor_type.shape.dim:
            if dimension.dim_param:
                dimension.ClearField("dim_param")
        return value

    def graph(self, old: onnx.GraphProto) -> onnx.GraphProto:
        """Copy what the outputs need, each node after its inputs."""
        makers = {output: node for node in old.node for output in node.output if output}
        constants = {constant.name: constant for constant in old.initializer}
        new = onnx.GraphProto(name="graph", input=[self._value(value) for value in old.input])

        def visit(name: str) -> None:
            if name in constants:
                new.initializer.append(constants.pop(name))
                new.initializer[-1].name = self._name(name)
            elif node := makers.get(name):
                for output in node.output:
                    makers.pop(output, None)
                for source in _sources(node):
                    visit(source)
                new.node.append(self._node(node))

        for value in old.output:
            visit(value.name)
        new.output.extend(self._value(value) for value in old.output)
        return new

    def _node(self, old: onnx.NodeProto) -> onnx.NodeProto:
        node = onnx.NodeProto(
            op_type=old.op_type,
            domain=old.domain,
            input=map(self._name, old.input),
            output=map(self._name, old.output),
            attribute=sorted(old.attribute, key=lambda attribute: attribute.name),
        )
        for attribute in node.attribute:
            if attribute.HasField("g"):
                attribute.g.CopyFrom(self.graph(attribute.g))
            if attribute.HasField("t"):
                attribute.t.ClearField("name")
        return node


def _sources(node: onnx.NodeProto) -> list[str]:
    """A node's inputs, and what its subgraphs read from outside."""
    names = list(node.input)
    for attribute in sorted(node.attribute, key=lambda attribute: attribute.name):
        if attribute.HasField("g"):
            makers = {output: inner for inner in attribute.g.node for output in inner.output}
            pending = [value.name for value in attribute.g.output]
            while pending:
                name = pending.pop()
                names.append(name)
                if name in makers:
                    pending += _sources(makers.pop(name))
    return names
