"""Reading a column by its settled type. Training and every way of predicting pass through here."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import FourfoldError, listing
from . import limits
from .cells import CellError, Cells, Coded, as_text, category_key, find_name, fold, shown, tidy
from .dates import plain_dates, read_date_or_serial, to_seconds
from .numbers import BLANK, NEITHER, Reading, conventions_shown, read_number
from .schema import Column

# Typed columns by name: float64 for numbers and for dates (in seconds), and the rest coded, with
# None for a missing category.
Columns = dict[str, Cells]

_CONTAINERS = (list, dict, set, tuple, np.ndarray)


def read_column(column: Column, cells: Cells) -> Cells:
    if column.type in ("number", "date"):
        return _read_amounts(column, cells)
    coded = as_coded(cells)
    if column.type == "text":
        return _read_texts(column, coded)
    values = [None if category_key(cell, column) is None else tidy(cell) for cell in coded.values]
    return Coded(coded.codes, values)


def as_coded(cells: Cells) -> Coded:
    if isinstance(cells, Coded):
        return cells
    values, codes = np.unique(cells, return_inverse=True)
    if values.dtype.kind == "M":
        values = values.astype("datetime64[us]")
    return Coded(codes.astype(np.int32), values.tolist())


def readings_of(column: Column, values: Iterable[Any]) -> list[Reading]:
    read = read_number if column.type == "number" else read_date_or_serial
    if not column.missing:
        return [read(value) for value in values]
    return [BLANK if fold(value) in column.missing else read(value) for value in values]


def _read_amounts(column: Column, cells: Cells) -> np.ndarray:
    if isinstance(cells, np.ndarray) and column.type == "date" and cells.dtype.kind == "M":
        return to_seconds(cells)
    if isinstance(cells, np.ndarray) and column.type == "number" and cells.dtype.kind != "M":
        numbers = cells.astype(np.float64, copy=False)
        if np.isinf(numbers).any():
            numbers = np.where(np.isinf(numbers), np.nan, numbers)
    else:
        coded = as_coded(cells)
        if column.type == "date" and (seconds := read_plain_dates(column, coded)) is not None:
            return seconds
        numbers = settle(column, coded, readings_of(column, coded.values))
    if column.missing and column.type == "number":
        codes = [read_number(marker).usual for marker in column.missing]
        numbers = np.where(np.isin(numbers, [c for c in codes if c is not None]), np.nan, numbers)
    return numbers


def read_plain_dates(column: Column, coded: Coded) -> np.ndarray | None:
    seconds = None if column.missing else plain_dates(coded.values)
    return None if seconds is None else coded.spread(seconds, np.float64)


def settle(column: Column, coded: Coded, readings: list[Reading]) -> np.ndarray:
    """Choose each cell's reading: as the column's other cells prove, or else as in training."""
    proven = conventions_shown(readings)
    values = []
    for code, reading in enumerate(readings):
        value = reading.other if reading.usual is None else reading.usual
        if value is None or reading.unit not in ("", column.unit):
            raise _refusal(column, coded, code, NEITHER)
        if reading.is_ambiguous:
            other = next(iter(proven)) if len(proven) == 1 else None
            if not proven:
                other = _stored_convention(column, coded.values[code])
            if other is None:
                raise _refusal(column, coded, code, reading)
            value = reading.other if other else reading.usual
        values.append(value)
    return coded.spread(values, np.float64)


def _stored_convention(column: Column, cell: Any) -> bool | None:
    if column.type == "date":
        return column.day_first
    return column.decimal == "," if column.grouped or column.decimal in fold(cell) else None


def _refusal(column: Column, coded: Coded, code: int, reading: Reading) -> CellError:
    cell = f"{shown(coded.values[code])} in column {column.name!r}"
    if not reading.fits:
        problem = f"{cell} is not a {column.type}. Correct it, or leave it blank."
    elif column.type == "date":
        problem = f"{cell} could have the day or the month first. Write dates as 2024-01-31."
    else:
        problem = (
            f"{cell} could be {reading.usual:g} or {reading.other:g}. "
            "Write numbers with no thousands separator and one kind of decimal mark."
        )
    return CellError(column.name, problem, coded.first_row(code))


def _read_texts(column: Column, coded: Coded) -> Coded:
    texts = [as_text(value) for value in coded.values]
    for code, text in enumerate(texts):
        if len(text) > limits.TEXT_CHARACTERS:
            raise CellError(
                column.name,
                f"The text in column {column.name!r} has more than the limit of "
                f"{limits.TEXT_CHARACTERS:,} characters. Shorten it.",
                coded.first_row(code),
            )
    return Coded(coded.codes, texts)


def code_cells(name: str, cells: Sequence[Any]) -> Coded:
    for row, cell in enumerate(cells):
        if isinstance(cell, _CONTAINERS):
            problem = f"Column {name!r} holds a {type(cell).__name__}. Give it a single value."
            raise CellError(name, problem, row)
    return Coded.of(cells)


def source_name(name: str, names: Iterable[Any], row: int | None = None) -> Any:
    """What the input calls one of the model's columns."""
    given = list(names)
    if (found := find_name(name, given)) is not None:
        return found
    problem = f"The input has no column {name!r}, which the model needs."
    raise CellError(name, f"{problem} It has {listing(given, 12) or 'no columns'}.", row)


def read_records(columns: list[Column], records: Sequence[Mapping[str, Any]]) -> Columns:
    if not all(isinstance(record, Mapping) for record in records):
        raise FourfoldError("Each row must map column names to values, as a dict does.")
    typed: Columns = {}
    for column in columns:
        name = column.name
        cells = [
            record[name] if name in record else _look_up(name, record, row)
            for row, record in enumerate(records)
        ]
        if column.type == "number" and not column.missing and all(map(_is_plain_number, cells)):
            typed[name] = np.array(cells, np.float64)
        else:
            typed[name] = read_column(column, code_cells(name, cells))
    return typed


def _look_up(name: str, record: Mapping[str, Any], row: int) -> Any:
    cells = flatten(record)
    return cells[source_name(name, cells, row)]


def flatten(record: Mapping[str, Any], prefix: str = "", depth: int = 1) -> dict[str, Any]:
    """Name the fields of nested objects as `outer.inner`."""
    limits.check(depth, limits.JSON_DEPTH, "A row", "levels of nesting", "Flatten it.")
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= flatten(value, f"{prefix}{key}.", depth + 1)
        else:
            cells[f"{prefix}{key}"] = value
    return cells


def _is_plain_number(cell: Any) -> bool:
    return type(cell) in (int, float) and -1e308 < cell < 1e308
