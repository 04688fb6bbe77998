"""An encoder's layers, written once against `Ops`: ONNX runs them, and TensorFlow tunes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from .graph import OnnxOps

Tensor = Any
Weights = dict[str, np.ndarray]


class Ops(Protocol):
    """States are (rows, places, width), or a convolution's maps.

    A layer called `name` has the weights `name.weight` and `name.bias`, in PyTorch's shapes.
    """

    def linear(self, x: Tensor, name: str) -> Tensor: ...
    def norm(self, x: Tensor, name: str, epsilon: float) -> Tensor: ...
    def convolve(self, x: Tensor, name: str, stride: int) -> Tensor: ...
    def activate(self, x: Tensor, kind: str) -> Tensor: ...
    def add(self, x: Tensor, y: Tensor) -> Tensor: ...
    def join(self, vectors: Sequence[Tensor]) -> Tensor: ...
    def first(self, x: Tensor) -> Tensor: ...
    def mean(self, x: Tensor) -> Tensor: ...
    def mean_of_maps(self, x: Tensor) -> Tensor: ...

    def attend(self, parts: Sequence[Tensor], heads: int, bias: str | None) -> Tensor:
        """`parts` are queries, keys and values. `bias` names a (1, heads, most, most) table."""
        ...


Stage = Callable[[Ops, Tensor], Tensor]


@dataclass(frozen=True)
class Architecture:
    weights: Weights
    start: Callable[[OnnxOps, Tensor], Tensor]  # from token ids or pixels to states
    blocks: list[Stage]
    pool: Stage  # from states to a vector
    upper_blocks: int  # how many of the last blocks fine-tuning trains
    # The vector goes on with what it would be after this many blocks.
    halfway: int = 0

    @property
    def lower(self) -> list[Stage]:
        return self.blocks[: -self.upper_blocks]

    @property
    def upper(self) -> list[Stage]:
        return [*self.blocks[-self.upper_blocks :], self.pool]


def through(stages: Sequence[Stage], ops: Ops, x: Tensor) -> Tensor:
    for stage in stages:
        x = stage(ops, x)
    return x
