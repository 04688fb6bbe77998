"""The paths beside a network's body, and the layer that blends them with it.

Their weights start at zero. `training/finishing.py` fits them once the loop is done.
"""

from typing import Any

from keras import layers, ops

from ..data.examples import Layout
from .family import Tensor
from .parts import Ports, mean_of_members

_FIXED: dict[str, Any] = {"trainable": False}


def blend(logits: Tensor, layout: Layout, ports: Ports) -> Tensor:
    if not layout.sizes("ngrams"):
        return logits
    paths = [mean_of_members(logits, "body_logits"), _linear(layout, ports)]
    mix = layers.Dense(layout.outputs, kernel_initializer="zeros", name="blend", **_FIXED)
    return mix(layers.Concatenate(name="paths")(paths))


def _linear(layout: Layout, ports: Ports) -> Tensor:
    """A linear model on each text's TF-IDF weights and the table's columns."""

    def total(name: str, size: int, width: int, role: str) -> Tensor:
        table = layers.Embedding(size, width, "zeros", name=f"{name}_{role}", **_FIXED)
        return ops.sum(table(ports[name]), axis=1)

    terms = [
        total(name, size, layout.outputs, "weights")
        / ops.sqrt(ops.maximum(total(name, size, 1, "rarity"), 1e-6))
        for name, size in layout.sizes("ngrams").items()
    ]
    if layout.categories:
        terms.append(total("categories", layout.category_ids, layout.outputs, "weights"))
    if layout.features > layout.flags:
        options = {"kernel_initializer": "zeros", "name": "features_weights", **_FIXED}
        terms.append(layers.Dense(layout.outputs, use_bias=False, **options)(ports["features"]))
    return sum(terms[1:], terms[0])
