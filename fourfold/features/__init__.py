"""The types of column. Everything that treats one differently from another asks its `Feature`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import blocks
from ..core.errors import SettingError, suggestion
from ..files.cells import CellError, Cells, Coded
from ..pretrained.embedder import Embedder
from .category import Boolean, Category
from .column import Column, Conventions
from .date import Date
from .feature import Feature, Settled
from .image import Image
from .number import Number
from .quantity import Quantity
from .text import Text
from .vector import Vector

# A column whose type isn't stated gets the first that fits it.
FEATURES: dict[str, type[Feature]] = {
    "vector": Vector,
    "date": Date,
    "number": Number,
    "text": Text,
    "boolean": Boolean,
    "category": Category,
    "image": Image,
}
MOST_WEIGHED = 1_000_000  # different values, whose readings are all held to settle their column


def feature_of(
    column: Column, state: dict[str, Any] | None = None, embedder: Embedder | None = None
) -> Feature:
    feature = FEATURES[column.type](column, state)
    feature.embedder = embedder
    return feature


def settle_column(
    name: str, cells: Cells, conventions: Conventions, stated: str | None = None
) -> Settled:
    """A column's type and conventions, from all of its cells, and the cells read by them."""
    if stated and stated not in FEATURES:
        raise SettingError(f"data.types.{name}", f"is {stated!r}. {suggestion(stated, FEATURES)}")
    if isinstance(cells, Coded) and len(cells.values) > MOST_WEIGHED:
        return _settle_by_sample(name, cells, conventions, stated)
    return _settle(name, cells, conventions, stated)


def _settle(name: str, cells: Cells, conventions: Conventions, stated: str | None) -> Settled:
    column = Column(name, "", conventions.missing)
    tries = (
        FEATURES[kind].settle(replace(column, type=kind), cells, conventions, stated=bool(stated))
        for kind in ([stated] if stated else FEATURES)
    )
    return next(filter(None, tries))


def _settle_by_sample(
    name: str, cells: Coded, conventions: Conventions, stated: str | None
) -> Settled:
    """All numbers or dates are read as a sample's are. One that can't be joins the sample."""
    rows = np.arange(0, len(cells), 10 * len(cells) // MOST_WEIGHED)
    while True:
        try:
            column, _ = _settle(name, cells[rows], conventions, stated)
        except CellError as error:
            placed = CellError(name, error.problem, int(rows[error.row or 0]))
            raise placed.mended_by(*error.remedies) from None
        if not isinstance(feature := feature_of(column), Quantity):
            return _settle(name, cells, conventions, stated)
        amounts, block = np.empty(len(cells.values)), slice(0)
        try:
            for block in blocks(len(amounts)):
                values = cells.values[block]
                amounts[block] = np.asarray(feature.read(Coded(np.arange(len(values)), values)))
            return column, amounts[cells.codes]
        except CellError as error:
            if (row := cells.first_row(block.start + (error.row or 0))) in rows:
                raise CellError(name, error.problem, row).mended_by(*error.remedies) from None
            rows = np.union1d(rows, [row])
