"""How a column's cells are written. It is settled at training, so prediction never guesses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..files.cells import Cells, Coded, fold
from ..files.dates import LATEST_YEAR, read_date
from ..files.numbers import conventions_shown, read_number

if TYPE_CHECKING:
    from ..params.data import DataSettings

_CODE_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid|zip|zipcode|postcode)$|[a-z](Id|ID)$|^(?i:id)_")


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    missing: list[str] = field(default_factory=list)  # its own spellings of a blank, folded
    decimal: str = "."
    grouped: bool = False  # whether the other mark is known to separate thousands
    unit: str = ""
    forms: list[str] | None = None  # those of a `Reading` that a cell may have; None allows any
    multiples: dict[str, float] = field(default_factory=dict)  # for units such as k and M
    minutes_first: bool = False  # whether 38:30 is in minutes
    most_bare: float | None = None  # among percentages, the largest fraction without a %
    day_first: bool | None = None
    latest_year: int = LATEST_YEAR
    verbatim: bool = False  # whether letter case and leading zeros tell categories apart
    padded: bool = False  # whether leading zeros alone do
    literal: list[str] = field(default_factory=list)  # categories that look like a blank
    shape: list[int] = field(default_factory=list)  # of a cell that is an array
    detail: list[int] = field(default_factory=list)  # an image's size for a pretrained encoder
    pixel_range: list[float] | None = None  # black and white in training, if not 0 and 255
    required: bool = False  # whether a blank cell leaves nothing to predict from


@dataclass(frozen=True)
class Conventions:
    """What the settings state, or else what the whole table shows, about how cells are written."""

    missing: list[str]
    decimal_comma: bool | None
    day_first: bool | None
    separator: str | None
    latest_year: int | None = None

    @classmethod
    def of(
        cls, columns: Mapping[str, Cells], data: DataSettings, separator: str | None
    ) -> Conventions:
        marks: set[bool] = set()
        orders: set[bool] = set()
        for cells in columns.values():
            if isinstance(cells, Coded):
                sample = sample_of(cells, 100)
                for read, proven in ((read_number, marks), (read_date, orders)):
                    if all(read(value).fits for value in sample):
                        proven |= conventions_shown(map(read, sample))
            elif separator and cells.dtype.kind == "f" and not is_whole(cells[:1000]):
                marks.add(False)
        comma = marks.pop() if len(marks) == 1 else None
        day_first = orders.pop() if len(orders) == 1 else None
        return cls(
            sorted({fold(marker) for marker in data.missing}),
            comma if data.decimal is None else data.decimal == ",",
            day_first if data.day_first is None else data.day_first,
            separator,
            data.latest_year,
        )


AS_COMPUTED = Conventions([], False, None, None)  # for cells that no person typed


def is_code_name(name: str) -> bool:
    return bool(_CODE_NAME.search(name))


def is_whole(numbers: np.ndarray) -> bool:
    return not any((np.floor(part) < part).any() for part in (numbers[:100], numbers))


def sample_of(coded: Coded, size: int = 500) -> list[Any]:
    return list(coded.values[:: len(coded.values) // size + 1])
