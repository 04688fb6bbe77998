"""A column of numbers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..files.cells import Cells, Coded, as_coded, as_text, fold
from ..files.numbers import Reading, read_number
from .column import Column, Conventions, is_whole, sample_of
from .feature import Json, Lesson, Settled
from .quantity import Quantity, cell_error, proven_or

_LEADING_ZERO = re.compile(r"0[0-9]{2,}")
_FEW_VALUES = 12


class Number(Quantity):
    control = "number"
    json_types = ("number", "string")

    def __init__(self, column: Column, state: Json | None = None) -> None:
        super().__init__(column, state)
        self._steps = np.array(self.state.get("steps", []))
        self.id_count = len(self._steps) and len(self._steps) + 1

    @classmethod
    def settle(
        cls, column: Column, cells: Cells, conventions: Conventions, *, stated: bool
    ) -> Settled | None:
        if isinstance(cells, np.ndarray):
            return column, cls(column).read(cells)
        if not stated and (_has_codes(cells) or not cls._may_fit(cells, conventions, read_number)):
            return None
        settled = cls._settle_cells(column, cells, conventions, read_number, stated)
        return settled and (settled[0], cls(settled[0]).read(settled[1]))

    @classmethod
    def _with_convention(
        cls, column: Column, coded: Coded, readings: list[Reading], conventions: Conventions
    ) -> Column:
        has_comma, unsure = proven_or(conventions.decimal_comma, readings)
        # Where commas separate cells they aren't decimal marks, and semicolons go with both.
        open_marks = {",": "", ";": ".,"}.get(conventions.separator or "", ",")
        if unsure is not None and any(mark in fold(coded.values[unsure]) for mark in open_marks):
            problem = f"{_either(readings[unsure])} Set data.decimal to '.' or ','."
            raise cell_error(column, coded, unsure, problem)
        decimal, thousands = (",", ".") if has_comma else (".", ",")
        grouped = any(isinstance(value, str) and thousands in value for value in coded.values)
        return replace(column, decimal=decimal, grouped=grouped)

    def _convention(self, cell: Any) -> bool | None:
        column = self.column
        return column.decimal == "," if column.grouped or column.decimal in fold(cell) else None

    def _doubt(self, reading: Reading) -> str:
        fix = "Write numbers with no thousands separator and one kind of decimal mark."
        return f"{_either(reading)} {fix}"

    def read_as(self, distinct: int) -> str:
        unit, comma = self.column.unit, self.column.decimal == ","
        return "number" + f", in {unit}" * bool(unit) + ", with a decimal comma" * comma

    def read(self, cells: Cells) -> np.ndarray:
        if isinstance(cells, np.ndarray) and cells.dtype.kind != "M":
            numbers = cells.astype(np.float64, copy=False)
            if np.isinf(numbers).any():
                numbers = np.where(np.isinf(numbers), np.nan, numbers)
        else:
            coded = as_coded(cells)
            numbers = self._chosen(coded, self._readings(coded.values, read_number))
        if self.column.missing:
            codes = [read_number(marker).usual for marker in self.column.missing]
            is_code = np.isin(numbers, [code for code in codes if code is not None])
            numbers = np.where(is_code, np.nan, numbers)
        return numbers

    def read_values(self, values: Sequence[Any]) -> Cells:
        if not self.column.missing and all(map(_is_plain, values)):
            return np.array(values, np.float64)
        return super().read_values(values)

    def read_series(self, series: Any) -> Cells:
        """A chunk of a file carries the decimal mark that the file is proven to have."""
        from ..files.frames import cells_of, plain_numbers

        column, numbers = self.column, None
        if mark := series.attrs.get("decimal"):
            column = replace(column, decimal=mark, grouped=True)
        if column.decimal == "." and series.dtype.kind == "O":
            numbers = plain_numbers(np.asarray(series.array, object))
        return Number(column).read(cells_of(series) if numbers is None else numbers)

    def fit(self, lesson: Lesson) -> Json:
        cells = lesson.cells(1)
        state = self._fitted_amounts(cells, (), lesson.plan.settings.outliers == "clip")
        state["range"]["integer"] = is_whole(cells)
        if lesson.plan.crosses:
            steps = np.unique(cells[:: lesson.goal_step])
            if 1 < len(steps := steps[~np.isnan(steps)]) <= _FEW_VALUES:
                state["steps"] = steps.tolist()
        return state

    def ids(self, cells: np.ndarray) -> np.ndarray:
        """The last id stands for a blank, and for any number that training didn't have."""
        steps = self._steps
        nearest = np.minimum(steps.searchsorted(cells), len(steps) - 1)
        return np.where(steps[nearest] == cells, nearest, len(steps))


def _has_codes(coded: Coded) -> bool:
    sample = sample_of(coded)
    return any(isinstance(v, bool) or _LEADING_ZERO.fullmatch(as_text(v)) for v in sample)


def _either(reading: Reading) -> str:
    return f"could be {reading.usual:g} or {reading.other:g}."


def _is_plain(cell: Any) -> bool:
    return type(cell) in (int, float) and -1e308 < cell < 1e308
