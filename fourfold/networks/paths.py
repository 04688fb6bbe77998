"""The paths beside a network's body, and the layer that blends them with it.

`training/finishing.py` fits them once the loop is done.
"""

from typing import Any

from keras import layers, ops

from ..data.examples import Layout
from .family import Tensor
from .parts import Ports, mean_of_members

_FIXED: dict[str, Any] = {"trainable": False}


def blend(paths: list[Tensor], layout: Layout) -> Tensor:
    """A weighted sum of the paths' logits."""
    each = [mean_of_members(logits, f"path_{place}") for place, logits in enumerate(paths, 1)]
    mix = layers.Dense(layout.outputs, kernel_initializer="zeros", name="blend", **_FIXED)
    return mix(layers.Concatenate(name="paths")(each))


def linear(layout: Layout, ports: Ports) -> Tensor:
    """A linear model on each text's TF-IDF weights and the table's columns."""

    def total(name: str, size: int, width: int, role: str) -> Tensor:
        table = layers.Embedding(size, width, "zeros", name=f"{name}_{role}", **_FIXED)
        return ops.sum(table(ports[name]), axis=1)

    terms = [
        total(name, size, layout.outputs, "weights")
        / ops.sqrt(ops.maximum(total(name, size, 1, "rarity"), 1e-6))
        for name, size in layout.sizes("ngrams").items()
    ]
    terms += [
        total(name, size, layout.outputs, "weights")
        for name, size in layout.sizes("levels").items()
    ]
    if layout.features > layout.flags:
        options = {"kernel_initializer": "zeros", "name": "features_weights", **_FIXED}
        terms.append(layers.Dense(layout.outputs, use_bias=False, **options)(ports["features"]))
    return sum(terms[1:], terms[0])
