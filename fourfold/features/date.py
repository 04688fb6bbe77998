"""A column of dates, held as seconds since 1970."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ..files.cells import Cells, Coded, as_coded
from ..files.dates import (
    LATEST_YEAR,
    in_century,
    iso_date,
    plain_dates,
    read_date,
    read_date_or_serial,
    to_moments,
    to_seconds,
    year_of,
)
from ..files.numbers import Reading
from .column import Column, Conventions
from .feature import Json, Lesson, Settled
from .number import Number
from .quantity import Quantity, cell_error, disagreement, forms_of, proven_or

_DAY = 86_400
_YEAR = 365.2425 * _DAY
_DATE_NAME = re.compile(
    r"^date\b|(?<!to )\b(date|datum|fecha|dob|born|joined|hired|created)$|ed (at|on)$", re.I
)
_LAST_USUAL_YEAR = 40  # of this century, in data about the past and the near future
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
    in_sql = "make_timestamp(({} * 1e6)::BIGINT)"
    json_types = ("string",)
    least_margin = _YEAR
    derived: ClassVar = {name: part for name, (part, _) in _CALENDAR.items()}

    @classmethod
    def settle(
        cls, column: Column, cells: Cells, conventions: Conventions, *, stated: bool
    ) -> Settled | None:
        if isinstance(cells, np.ndarray):
            is_date = stated or cells.dtype.kind == "M" or _are_serials(column.name, cells)
            return _centred(column, cls(column).read(cells), conventions) if is_date else None
        if stated or cls._may_fit(cells, conventions, read_date):
            if (seconds := cls(column)._plain(cells)) is not None:
                column = replace(column, day_first=conventions.day_first)
                return _centred(column, seconds, conventions)
            read = read_date_or_serial if stated else read_date
            settled = cls._settle_cells(column, cells, conventions, read, stated)
            return settled and _centred(settled[0], np.asarray(settled[1]), conventions)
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
            raise cell_error(column, coded, unsure, problem).mended_by("data.day_first")
        zones = {form: code for form, code in forms_of(readings).items() if form}
        if len(zones) > 1:  # a name such as IST, which can't be turned into UTC
            raise disagreement(column, coded, [*zones.values()], "time zone")
        latest = conventions.latest_year or _latest_year(column, coded, readings)
        return replace(column, day_first=day_first, forms=[*zones] or None, latest_year=latest)

    def _conformed(self, reading: Reading) -> Reading:
        return in_century(reading, self.column.latest_year)

    def _from_json(self, value: Any) -> float:
        return float(to_seconds(np.array(value, "datetime64[us]")))

    def _convention(self, cell: Any) -> bool | None:
        return self.column.day_first

    def _doubt(self, reading: Reading) -> str:
        return f"{_EITHER_ORDER} Write dates as 2024-01-31."

    def read_as(self, distinct: int) -> str:
        orders = {None: "date", True: "date, day first", False: "date, month first"}
        zones = [f"in {zone}" for zone in self.column.forms or () if zone != "UTC"]
        return ", ".join([orders[self.column.day_first], *zones])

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

    @property
    def typical(self) -> Any:
        """Among whole days the median may fall between two."""
        ends, median = self.state["range"], super().typical
        return median and median[: max(len(ends["min"]), len(ends["max"]))]

    def measures(self, cells: np.ndarray, usual: list[str]) -> dict[str, Cells]:
        """New rows have new dates as a matter of course."""
        return {"blanks": Coded(np.isnan(cells).astype(np.int32), ["a date", None])}


def _latest_year(column: Column, coded: Coded, readings: list[Reading]) -> int:
    """Years of two digits lie on a circle, and the widest gap in it comes after the last one."""
    codes = {
        year_of(each.usual or each.other or 0) % 100: code
        for code, each in enumerate(readings)
        if each.fits and not each.has_century
    }
    if not (years := sorted(codes)):
        return LATEST_YEAR
    gaps = np.diff(years, append=years[0] + 100)
    last, has_gap = years[gaps.argmax()], gaps.max() > 3
    if has_gap and last <= _LAST_USUAL_YEAR:
        return 2000 + last
    if has_gap and last == years[-1] and 2000 + last > LATEST_YEAR:
        return 1900 + last
    problem = "could be in either century. Set data.latest_year to the last year that it can be."
    raise cell_error(column, coded, codes[last], problem).mended_by("data.latest_year")


def _centred(column: Column, seconds: np.ndarray, conventions: Conventions) -> Settled:
    """At prediction, two digits stand for the year that is nearest to training's."""
    ends = np.fmin.reduce(seconds, initial=np.nan), np.fmax.reduce(seconds, initial=np.nan)
    first, last = (1970 + int(np.nan_to_num(end) // _YEAR) for end in ends)
    latest = conventions.latest_year or max(last + 1, (first + last + 1) // 2 + 50)
    return replace(column, latest_year=latest), seconds


def _has_date_name(name: str) -> bool:
    return bool(_DATE_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name).replace("_", " ")))


def _are_serials(name: str, numbers: np.ndarray) -> bool:
    """Day numbers as a spreadsheet leaves them, or 20240131, in a column named like a date."""
    if not _has_date_name(name) or not len(filled := numbers[~np.isnan(numbers)]):
        return False
    if filled.min() > 19_000_000 and filled.max() < 22_000_000:
        return all(read_date_or_serial(value).fits for value in np.unique(filled)[:50_000].tolist())
    return bool(filled.min() > 10_000 and filled.max() < 60_000)
