"""Writing a model as ONNX, with the same bytes for the same weights."""

import contextlib
import copy
import io
import itertools
import math
import warnings

import keras
import onnx
import tensorflow as tf
import tf2onnx

from ..members.graph import OPSET
from ..networks.family import Tensor
from ..networks.network import Network, states_of
from .onnx_einsum import expand_einsums, set_aside
from .onnx_ops import teach_converter
from .onnx_recurrence import add_recurrence, is_native

_LARGE_MATRIX = 1 << 16


def as_onnx(network: Network) -> bytes:
    return each_as_onnx([network])[0]


def each_as_onnx(copies: list[Network]) -> list[bytes]:
    """Of networks that differ only in their weights, so that one conversion serves them all.

    tf2onnx holds dozens of copies of each constant, so large matrices pass it as inputs too.
    """
    passed = {
        f"matrix_{place}": place
        for place, weight in enumerate(_weights(copies[0]))
        if copies[1:] or (len(weight.shape) == 2 and math.prod(weight.shape) >= _LARGE_MATRIX)
    }
    template, found = _converted(copies[0], passed), []
    for network in copies:
        exported, weights = copy.deepcopy(template), _weights(network)
        for value in [value for value in exported.graph.input if value.name in passed]:
            exported.graph.input.remove(value)
            array = weights[passed[value.name]].numpy()
            exported.graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
        found.append(_finished(network, exported))
    return found


def _towers(network: Network, *, native: bool) -> dict[str, keras.Model]:
    """Native ones are written with ONNX's own recurrent operators, and not by tf2onnx."""
    return {n: each.model for n, each in network.towers.items() if is_native(each.model) == native}


def _weights(network: Network) -> list[Tensor]:
    models = (network.top, *_towers(network, native=False).values())
    return [weight for model in models for weight in model.weights]


def _finished(network: Network, exported: onnx.ModelProto) -> bytes:
    native, model = _towers(network, native=True), network.model
    for name, tower in native.items():
        add_recurrence(exported.graph, tower, name, states_of(name))
    names = {name: name for name in model.input} | {exported.graph.output[0].name: "output"}
    graph = _Renamer(names).graph(exported.graph)
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "rows"
    steady = onnx.helper.make_model(
        graph,
        opset_imports=sorted(exported.opset_import, key=lambda opset: opset.domain),
        ir_version=exported.ir_version,
        producer_name="fourfold",
    )
    return steady.SerializeToString()


def _converted(network: Network, passed: dict[str, int]) -> onnx.ModelProto:
    """`passed` names the weights that stay inputs, by their place among all."""
    towers, weights = _towers(network, native=False), _weights(network)
    inputs = {name: weights[place] for name, place in passed.items()}
    given = {
        key: each for key, each in network.top.input.items() if key not in map(states_of, towers)
    }
    given |= {name: tower.input for name, tower in towers.items()} | inputs

    def call(*tensors: Tensor) -> Tensor:
        named = dict(zip(given, tensors, strict=True))
        with keras.StatelessScope([(weight, named[name]) for name, weight in inputs.items()]):
            named |= {states_of(name): tower(named[name]) for name, tower in towers.items()}
            return network.top({name: named[name] for name in network.top.input})

    signature = [tf.TensorSpec(each.shape, each.dtype, name) for name, each in given.items()]
    teach_converter()
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        exported, _ = tf2onnx.convert.from_function(
            tf.function(call, autograph=False),
            signature,
            OPSET,
            custom_op_handlers={"Einsum": (set_aside, [])},
        )
    expand_einsums(exported)
    return exported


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
