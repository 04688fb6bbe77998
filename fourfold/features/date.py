"""A column of dates, held as seconds since 1970."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ..files.cells import Cells, Coded, as_coded
from ..files.dates import (
    iso_date,
    plain_dates,
    read_date,
    read_date_or_serial,
    to_moments,
    to_seconds,
)
from ..files.numbers import Reading
from .column import Column, Conventions
from .feature import Json, Lesson, Settled
from .number import Number
from .quantity import Quantity, cell_error, proven_or

_DAY = 86_400
_YEAR = 365.2425 * _DAY
_DATE_NAME = re.compile(
    r"^date\b|(?<!to )\b(date|datum|fecha|dob|born|joined|hired|created)$|ed (at|on)$", re.I
)
_EITHER_ORDER = "could have the day or the month first."


def _day_of_month(seconds: np.ndarray) -> np.ndarray:
    days = (np.nan_to_num(seconds) // _DAY).astype("datetime64[D]")
    return np.where(np.isnan(seconds), np.nan, (days - days.astype("datetime64[M]")).astype(int))


def _wave(wave: Callable[..., np.ndarray], period: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda seconds: wave(seconds % period * (2 * np.pi / period))


# Each part, and the span of training dates below which it is only the passing of time again.
_CALENDAR: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "time of year": (lambda seconds: seconds % _YEAR, 1.1 * _YEAR),
    "season sine": (_wave(np.sin, _YEAR), 1.1 * _YEAR),
    "season cosine": (_wave(np.cos, _YEAR), 1.1 * _YEAR),
    "day of month": (_day_of_month, 60 * _DAY),
    "weekday": (lambda seconds: (seconds // _DAY + 3) % 7, 10 * _DAY),
    "weekend": (lambda seconds: (seconds // _DAY + 3) % 7 // 5, 10 * _DAY),
    "time of day": (lambda seconds: seconds % _DAY, 1.5 * _DAY),
    "hour sine": (_wave(np.sin, _DAY), 1.5 * _DAY),
    "hour cosine": (_wave(np.cos, _DAY), 1.5 * _DAY),
}


class Date(Quantity):
    control = "date"
    json_types = ("string",)
    derived: ClassVar = {name: part for name, (part, _) in _CALENDAR.items()}

    @classmethod
    def settle(
        cls, column: Column, cells: Cells, conventions: Conventions, *, stated: bool
    ) -> Settled | None:
        if isinstance(cells, np.ndarray):
            is_date = stated or cells.dtype.kind == "M" or _are_serials(column.name, cells)
            return (column, cls(column).read(cells)) if is_date else None
        if stated or cls._may_fit(cells, conventions, read_date):
            if (seconds := cls(column)._plain(cells)) is not None:
                return replace(column, day_first=conventions.day_first), seconds
            read = read_date_or_serial if stated else read_date
            return cls._settle_cells(column, cells, conventions, read, stated)
        numbers = _has_date_name(column.name) and Number.settle(
            replace(column, type="number"), cells, conventions, stated=False
        )
        return cls.settle(column, numbers[1], conventions, stated=False) if numbers else None

    @classmethod
    def _with_convention(
        cls, column: Column, coded: Coded, readings: list[Reading], conventions: Conventions
    ) -> Column:
        day_first, unsure = proven_or(conventions.day_first, readings)
        if unsure is not None:
            problem = f"{_EITHER_ORDER} Set data.day_first to true or false."
            raise cell_error(column, coded, unsure, problem)
        return replace(column, day_first=day_first)

    def _convention(self, cell: Any) -> bool | None:
        return self.column.day_first

    def _doubt(self, reading: Reading) -> str:
        return f"{_EITHER_ORDER} Write dates as 2024-01-31."

    def read_as(self, distinct: int) -> str:
        orders = {None: "date", True: "date, day first", False: "date, month first"}
        return orders[self.column.day_first]

    def read(self, cells: Cells) -> np.ndarray:
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
            return to_seconds(cells)
        if (seconds := self._plain(coded := as_coded(cells))) is not None:
            return seconds
        return self._chosen(coded, self._readings(coded.values, read_date_or_serial))

    def _plain(self, coded: Coded) -> np.ndarray | None:
        seconds = None if self.column.missing else plain_dates(coded.values)
        return None if seconds is None else coded.spread(seconds, np.float64)

    def unread(self, cells: np.ndarray) -> Cells:
        return to_moments(cells)

    def fit(self, lesson: Lesson) -> Json:
        cells = lesson.cells(1)
        span = np.fmax.reduce(cells) - np.fmin.reduce(cells)
        parts = [name for name, (_, least) in _CALENDAR.items() if span > least]
        return self._fitted_amounts(cells, parts, lesson.plan.settings.outliers == "clip")

    def values(self, cells: np.ndarray) -> list[Any]:
        return [None if seconds != seconds else iso_date(seconds) for seconds in cells.tolist()]

    def measures(self, cells: np.ndarray, usual: list[str]) -> dict[str, Cells]:
        """New rows have new dates as a matter of course."""
        return {"blanks": Coded(np.isnan(cells).astype(np.int32), ["a date", None])}


def _has_date_name(name: str) -> bool:
    return bool(_DATE_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name).replace("_", " ")))


def _are_serials(name: str, numbers: np.ndarray) -> bool:
    """Day numbers as a spreadsheet leaves them, or 20240131, in a column named like a date."""
    if not _has_date_name(name) or not len(filled := numbers[~np.isnan(numbers)]):
        return False
    if filled.min() > 19_000_000 and filled.max() < 22_000_000:
        return all(read_date_or_serial(value).fits for value in np.unique(filled)[:50_000].tolist())
    return bool(filled.min() > 10_000 and filled.max() < 60_000)
