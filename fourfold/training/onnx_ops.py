"""Operations that tf2onnx lacks, though common layers use them: `gelu` is written with Erfc."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from tf2onnx.handler import tf_op
from tf2onnx.utils import make_name

# Each is made from `op(type, *inputs)`, its input, and the constant 1.
_REWRITES: dict[str, Callable[[Callable[..., str], str, str], str]] = {
    "Erfc": lambda op, x, one: op("Sub", one, op("Erf", x)),
    "Log1p": lambda op, x, one: op("Log", op("Add", x, one)),
    "Expm1": lambda op, x, one: op("Sub", op("Exp", x), one),
}


@cache
def teach_converter() -> None:
    for name, rewrite in _REWRITES.items():
        tf_op(name)(type(name, (), {"version_9": classmethod(_handler(rewrite))}))


def _handler(rewrite: Callable[..., str]) -> Callable[..., None]:
    def handle(_: type, graph: Any, node: Any, **__: Any) -> None:
        def op(kind: str, *inputs: str) -> str:
            return graph.make_node(kind, list(inputs)).output[0]

        one = graph.make_const(make_name("one"), np.array(1, np.float32)).output[0]
        node.type = "Identity"
        graph.replace_inputs(node, [rewrite(op, node.input[0], one)])

    return handle
