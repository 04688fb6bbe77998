"""The types of column. Everything that treats one differently from another asks its `Feature`."""

from dataclasses import replace
from typing import Any

from ..core.errors import SettingError, suggestion
from ..files.cells import Cells
from .category import Boolean, Category
from .column import Column, Conventions
from .date import Date
from .feature import Feature, Settled
from .image import Image
from .number import Number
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


def feature_of(column: Column, state: dict[str, Any] | None = None) -> Feature:
    return FEATURES[column.type](column, state)


def settle_column(
    name: str, cells: Cells, conventions: Conventions, stated: str | None = None
) -> Settled:
    """A column's type and conventions, from all of its cells, and the cells read by them."""
    if stated and stated not in FEATURES:
        raise SettingError(f"data.types.{name}", f"is {stated!r}. {suggestion(stated, FEATURES)}")
    column = Column(name, "", conventions.missing)
    tries = (
        FEATURES[kind].settle(replace(column, type=kind), cells, conventions, stated=bool(stated))
        for kind in ([stated] if stated else FEATURES)
    )
    return next(filter(None, tries))
