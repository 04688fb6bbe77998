"""ResNets, as `transformers` and `timm` save them."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .architecture import Architecture, Ops, Stage, Tensor, Weights
from .checkpoint import ModelFiles, UnusableEncoder
from .reading import image_reading

if TYPE_CHECKING:
    from .graph import OnnxOps

Pair = tuple[str, str]  # a convolution's stored name, and its batch normalisation's
_STAGES = 4


@dataclass(frozen=True)
class _ResidualBlock:
    path: list[tuple[str, int]]  # convolutions, with their strides
    shortcut: tuple[str, int] | None

    def __call__(self, ops: Ops, x: Tensor) -> Tensor:
        y = ops.convolve(x, *self.path[0])
        for step in self.path[1:]:
            y = ops.convolve(ops.activate(y, "relu"), *step)
        return ops.activate(
            ops.add(y, ops.convolve(x, *self.shortcut) if self.shortcut else x), "relu"
        )


def resnet(checkpoint: ModelFiles) -> Architecture:
    config = checkpoint.config
    odd = config.get("downsample_in_first_stage") or config.get("downsample_in_bottleneck")
    if odd or config.get("hidden_act", "relu") != "relu":
        raise UnusableEncoder("is a kind of ResNet that Fourfold can't build. Choose another.")

    def pair(name: str) -> Pair:
        return f"{name}.convolution", f"{name}.normalization"

    def block(stage: int, place: int) -> list[Pair]:
        parts = ("shortcut", "layer.0", "layer.1", "layer.2")
        return [pair(f"encoder.stages.{stage}.layers.{place}.{part}") for part in parts]

    return _resnet(checkpoint, pair("embedder.embedder"), block)


def timm_resnet(checkpoint: ModelFiles) -> Architecture:
    def block(stage: int, place: int) -> list[Pair]:
        name = f"layer{stage + 1}.{place}"
        path = [(f"{name}.conv{step}", f"{name}.bn{step}") for step in (1, 2, 3)]
        return [(f"{name}.downsample.0", f"{name}.downsample.1"), *path]

    return _resnet(checkpoint, ("conv1", "bn1"), block)


def _resnet(
    checkpoint: ModelFiles, stem: Pair, names: Callable[[int, int], list[Pair]]
) -> Architecture:
    """`names(stage, place)` are those that a block may have, with its shortcut first."""
    tensors, reading = checkpoint.tensors("resnet"), image_reading(checkpoint)
    weights = _folded(tensors, stem)
    stages: list[list[Stage]] = [[] for _ in range(_STAGES)]
    for stage, blocks in enumerate(stages):
        for place in itertools.count():
            shortcut, *_ = pairs = names(stage, place)
            if not (found := [pair for pair in pairs if f"{pair[0]}.weight" in tensors]):
                break
            for pair in found:
                weights |= _folded(tensors, pair)
            stride = 2 if stage and not place else 1
            path = [pair[0] for pair in found if pair != shortcut]
            # The first 3 by 3 convolution takes the stride: the last but one in either kind.
            steps = [(name, stride if name == path[-2] else 1) for name in path]
            blocks.append(
                _ResidualBlock(steps, (shortcut[0], stride) if shortcut in found else None)
            )

    def start(graph: OnnxOps, pixels: Tensor) -> Tensor:
        x = graph.convolve(graph.maps(pixels, reading.mean, reading.deviation), stem[0], 2)
        window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
        return graph.node("MaxPool", graph.activate(x, "relu"), **window)

    def pool(ops: Ops, x: Tensor) -> Tensor:
        return ops.mean_of_maps(x)

    return Architecture(weights, start, [*itertools.chain(*stages)], pool, len(stages[-1]))


def _folded(tensors: Weights, pair: Pair) -> Weights:
    """A convolution that does its batch normalisation's work too."""
    name, norm = pair
    scale = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + np.float32(1e-5))
    return {
        f"{name}.weight": tensors[f"{name}.weight"] * scale[:, None, None, None],
        f"{name}.bias": tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale,
    }
