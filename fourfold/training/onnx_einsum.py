"""Einsums as plain products.

tf2onnx turns each into dozens of nodes around a MatMul, even where nothing is summed. That takes
long to convert, and over half of a dense network's time to run.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

DOMAIN = "fourfold"  # under which tf2onnx leaves them alone
_BY_GROUP = re.compile(r"(\w)(\w)(\w),\2\3(\w)->\1\2\4")  # a matrix for each of the middle axis


def set_aside(_graph: Any, node: Any, _name: str, _arguments: Any) -> Any:
    """A handler for tf2onnx, whose optimizer would find a node by its type alone."""
    node.type, node.domain = "Contraction", DOMAIN
    return node


def expand_einsums(model: onnx.ModelProto) -> None:
    _expand(model.graph)
    for opset in [each for each in model.opset_import if each.domain == DOMAIN]:
        model.opset_import.remove(opset)


def _expand(graph: onnx.GraphProto) -> None:
    nodes = []
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _expand(attribute.g)
        nodes += _plain_nodes(node) if node.domain == DOMAIN else [node]
    del graph.node[:]
    graph.node.extend(nodes)


def _plain_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    equation = helper.get_node_attr_value(node, "equation").decode()
    operands, _, result = equation.partition("->")
    terms, [output] = operands.split(","), node.output
    # The axes of the product before anything is summed, if one operand or the result has them all.
    axes = max([result, *terms], key=len)

    def axes_without(term: str, name: str) -> onnx.NodeProto:
        places = np.array([place for place, axis in enumerate(axes) if axis not in term], np.int64)
        return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(places))

    def is_in_order(term: str) -> bool:
        return term.isalpha() and term == "".join(axis for axis in axes if axis in term)

    if _BY_GROUP.fullmatch(equation):
        yield helper.make_node("Transpose", node.input[:1], [f"{output}/groups"], perm=[1, 0, 2])
        yield helper.make_node("MatMul", [f"{output}/groups", node.input[1]], [f"{output}/product"])
        yield helper.make_node("Transpose", [f"{output}/product"], [output], perm=[1, 0, 2])
    elif (
        len(terms) == 2 and len(set(axes)) == len(axes) and all(map(is_in_order, [*terms, result]))
    ):
        factors = list(node.input)
        for place, term in enumerate(terms):
            if term != axes:
                yield axes_without(term, new := f"{output}/new{place}")
                yield helper.make_node("Unsqueeze", [factors[place], new], [f"{new}/wide"])
                factors[place] = f"{new}/wide"
        yield helper.make_node("Mul", factors, [output if result == axes else f"{output}/product"])
        if result != axes:
            yield axes_without(result, summed := f"{output}/summed")
            yield helper.make_node("ReduceSum", [f"{output}/product", summed], [output], keepdims=0)
    else:
        yield helper.make_node("Einsum", node.input, [output], equation=equation)
