"""A linear head on a pretrained encoder's vectors, with the table's columns beside them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..data.examples import Inputs
from ..targets.target import Target
from .exercise import Exercise, Fitted, Learner
from .linear import fits_along, method

_PENALTIES = (3, 1, 0.3, 0.1, 0.03, 0.01, 0.003)
# Noisy amounts bear far less detail than classes do.
_AMOUNT_PENALTIES = (300, 100, 30, 10, *_PENALTIES)
_TABLE_SCALE, _APART = 0.3, 0.4
_TOLERANCE = 1e-5  # a vector's values are small, and so are their gradients


def _fits(exercise: Exercise, penalty: float | None) -> Iterator[Fitted]:
    usual = _AMOUNT_PENALTIES if exercise.target.is_amount else _PENALTIES
    stretch = partial(_stretched, exercise)
    return fits_along(exercise, [penalty] if penalty else usual, _TOLERANCE, stretch)


def _stretched(exercise: Exercise, inputs: Inputs) -> Inputs:
    """So that one penalty suits all of them.

    What a vector means in one column, it mostly means in the others too, as with several photos of
    one house. So the columns' mean is stretched, and their differences are shrunk.
    """
    layout, is_amount = exercise.layout, exercise.target.is_amount
    found, widths = dict(inputs), layout.sizes("vectors")
    if layout.features:  # texts' flags tell nothing that their vectors don't
        is_table = np.arange(layout.features) < layout.features - layout.flags
        found["features"] = inputs["features"] * is_table * (1 if is_amount else _TABLE_SCALE)
    for width in set(widths.values()):
        own = {name: inputs[name] for name in widths if widths[name] == width}
        if is_amount:  # the solvers for amounts need the precision
            own = {name: each.astype(np.float64) for name, each in own.items()}
        if len(own) > 1:
            mean = np.mean([*own.values()], axis=0)
            own = {
                name: _APART * (each - mean) + len(own) ** 0.5 * mean for name, each in own.items()
            }
        found |= own
    return found


def _method(target: Target, _: float) -> str:
    return method(target, "a pretrained encoder's vectors, and any other columns")


LEARNER = Learner(
    "a head on frozen vectors",
    lambda layout: bool(layout.sizes("vectors")),
    _fits,
    usual=0.3,
    patience=1,
    most_rows=100_000,
    method=_method,
    is_baseline=False,
    reads_vectors=True,
)
