"""A column of numbers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..files.cells import Cells, Coded, as_coded, as_text, fold
from ..files.numbers import LONG_CLOCK, SHORT_CLOCK, Reading, read_number
from .column import Column, Conventions, is_whole, sample_of
from .feature import Json, Lesson, Settled
from .quantity import Quantity, cell_error, proven_or
from .units import is_currency, plain_forms, with_forms, with_unit

_CODE = re.compile(r"0[0-9]{2,}|-?[0-9]{16,}")  # with leading zeros, or too long for a float
_FEW_VALUES = 12


class Number(Quantity):
    control = "number"
    in_sql = "{}::DOUBLE"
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
            numbers = cls(column).read(cells)
            return replace(column, forms=plain_forms(numbers)), numbers
        if not stated and (not cls._may_fit(cells, conventions, read_number) or _has_codes(cells)):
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
            raise cell_error(column, coded, unsure, problem).mended_by("data.decimal")
        decimal, thousands = (",", ".") if has_comma else (".", ",")
        grouped = any(isinstance(value, str) and thousands in value for value in coded.values)
        return with_forms(replace(column, decimal=decimal, grouped=grouped), coded, readings)

    @classmethod
    def _with_units(cls, column: Column, readings: list[Reading]) -> Column:
        return with_unit(column, readings)

    def _conformed(self, reading: Reading) -> Reading:
        if multiple := self.column.multiples.get(reading.unit):
            return reading.mapped(lambda value: value * multiple)._replace(unit="")
        if self.column.minutes_first and reading.form == SHORT_CLOCK:
            return reading.mapped(lambda value: value / 60)
        return reading

    def _allows(self, form: str) -> bool:
        """Where training named no currency, any is taken for the one that it meant."""
        is_open = set(self.column.forms or ()) <= {"%"} and self.column.most_bare is None
        return super()._allows(form) or (is_open and is_currency(form))

    def _convention(self, cell: Any) -> bool | None:
        column = self.column
        return column.decimal == "," if column.grouped or column.decimal in fold(cell) else None

    def _doubt(self, reading: Reading) -> str:
        fix = "Write numbers with no thousands separator and one kind of decimal mark."
        return f"{_either(reading)} {fix}"

    def read_as(self, distinct: int) -> str:
        column, forms = self.column, self.column.forms or []
        units = [column.unit, *(form.upper() for form in forms if is_currency(form))]
        facts = {
            **{f"in {unit}": unit for unit in units},
            "a percentage, as a fraction": column.most_bare is not None,
            "with multiples such as k and M": column.multiples,
            "as in 1:30": forms == [SHORT_CLOCK],
            "in hours": LONG_CLOCK in forms,
            "with 1:30 in minutes": column.minutes_first,
            "with a decimal comma": column.decimal == ",",
        }
        return ", ".join(["number", *(fact for fact, holds in facts.items() if holds)])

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
        if self.column.most_bare is not None:
            self._check_fractions(cells, np.flatnonzero(np.abs(numbers) > self.column.most_bare))
        return numbers

    def _check_fractions(self, cells: Cells, large_rows: np.ndarray) -> None:
        """Among percentages a bare number is a fraction, as workbooks and programs hold one."""
        coded = as_coded(cells) if len(large_rows) else Coded.of([])
        for code in dict.fromkeys(coded.codes[large_rows].tolist()):
            if read_number(coded.values[code]).form != "%":
                problem = "lacks the % that training's cells had. Write 10% or 0.1 for a tenth."
                raise cell_error(self.column, coded, code, problem)

    def unread(self, cells: np.ndarray) -> Cells:
        if self.column.most_bare is None:
            return cells
        coded = as_coded(cells)
        return Coded(coded.codes, ["" if x != x else f"{100 * x:.17e}%" for x in coded.values])

    def read_values(self, values: Sequence[Any]) -> Cells:
        if (
            not self.column.missing
            and self.column.most_bare is None
            and all(map(_is_plain, values))
        ):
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
    """Among whole numbers one is enough. Among fractions, a rare one is a slip."""
    sample = sample_of(coded)
    values = sample if any("." in as_text(value) for value in sample) else coded.values
    return any(isinstance(v, bool) or _CODE.fullmatch(as_text(v)) for v in values)


def _either(reading: Reading) -> str:
    return f"could be {reading.usual:g} or {reading.other:g}."


def _is_plain(cell: Any) -> bool:
    return type(cell) in (int, float) and -1e308 < cell < 1e308
