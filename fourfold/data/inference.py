"""Settling each column's type from all of its cells."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import listing
from ..params.data import DataSettings
from .cells import (
    MISSING,
    TRUTHS,
    CellError,
    Cells,
    Coded,
    as_text,
    category_key,
    fold,
    shown,
    tidy,
)
from .columns import as_coded, read_column, read_plain_dates, readings_of, settle
from .dates import read_date, read_date_or_serial
from .numbers import BLANK, Reading, conventions_shown, read_number
from .schema import Column

_SAMPLE = 500
_MANY_VALUES = 12
_LEADING_ZERO = re.compile(r"0[0-9]{2,}")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_DATE_NAME = re.compile(
    r"^date\b|(?<!to )\b(date|datum|fecha|dob|born|joined|hired|created)$|ed (at|on)$", re.I
)
_CODE_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid|zip|zipcode|postcode)$|[a-z](Id|ID)$|^(?i:id)_")


@dataclass(frozen=True)
class Conventions:
    """What the settings state, or else what the whole table shows, about how cells are written."""

    missing: list[str]
    decimal_comma: bool | None
    day_first: bool | None
    separator: str | None

    @classmethod
    def of(
        cls, columns: dict[str, Cells], data: DataSettings, separator: str | None
    ) -> "Conventions":
        marks: set[bool] = set()
        orders: set[bool] = set()
        for cells in columns.values():
            if isinstance(cells, np.ndarray):
                if (
                    separator
                    and cells.dtype.kind == "f"
                    and (np.floor(cells[:1000]) < cells[:1000]).any()
                ):
                    marks.add(False)
                continue
            sample = _sample(cells, 100)
            for read, proven in ((read_number, marks), (read_date, orders)):
                if all(read(value).fits for value in sample):
                    proven |= conventions_shown(map(read, sample))
        comma = marks.pop() if len(marks) == 1 else None
        day_first = orders.pop() if len(orders) == 1 else None
        return cls(
            sorted({fold(marker) for marker in data.missing}),
            comma if data.decimal is None else data.decimal == ",",
            day_first if data.day_first is None else data.day_first,
            separator,
        )


def is_code_name(name: str) -> bool:
    return bool(_CODE_NAME.search(name))


def _sample(coded: Coded, size: int = _SAMPLE) -> list[Any]:
    return list(coded.values[:: len(coded.values) // size + 1])


def settle_column(
    name: str, cells: Cells, conventions: Conventions, stated: Any = None
) -> tuple[Column, Cells]:
    """A column's type, inferred unless `stated`, and its cells read by that type."""
    column = Column(name, stated or "number", conventions.missing)
    if isinstance(cells, np.ndarray):
        if stated is None and (cells.dtype.kind == "M" or _are_serial_dates(name, cells)):
            column = replace(column, type="date")
        if column.type in ("number", "date"):
            return column, read_column(column, cells)
    coded = as_coded(cells)
    for kind in ("number", "date"):
        if stated == kind or (stated is None and _may_be(kind, coded, conventions)):
            settled = _settle_amounts(replace(column, type=kind), coded, conventions, bool(stated))
            if settled and not stated and kind == "number" and _are_serial_dates(name, settled[1]):
                return settle_column(name, settled[1], conventions)
            if settled:
                return settled
    if stated == "text" or (stated is None and _is_prose(coded)):
        column = replace(column, type="text")
        return column, read_column(column, coded)
    return settle_categories(replace(column, type=stated or "category"), coded, infer=not stated)


def _are_serial_dates(name: str, numbers: Any) -> bool:
    """Day numbers as a spreadsheet leaves them, or 20240131, in a column named like a date."""
    if not _DATE_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name).replace("_", " ")):
        return False
    filled = numbers[~np.isnan(numbers)]
    if len(filled) and filled.min() > 19_000_000 and filled.max() < 22_000_000:
        return all(read_date_or_serial(value).fits for value in np.unique(filled)[:50_000].tolist())
    return bool(len(filled) and filled.min() > 10_000 and filled.max() < 60_000)


def _may_be(kind: str, coded: Coded, conventions: Conventions) -> bool:
    """A quick look at a sample, so that a million names aren't each tried as a number."""
    sample = [value for value in _sample(coded) if fold(value) not in conventions.missing]
    if kind == "number" and any(
        isinstance(value, bool) or _LEADING_ZERO.fullmatch(as_text(value)) for value in sample
    ):
        return False
    readings = [(read_number if kind == "number" else read_date)(value) for value in sample]
    filled = [reading for reading in readings if reading is not BLANK]
    return bool(filled) and 2 * sum(reading.fits for reading in filled) > len(filled)


def _settle_amounts(
    column: Column, coded: Coded, conventions: Conventions, stated: bool
) -> tuple[Column, Cells] | None:
    """None if the column turns out to hold categories."""
    if column.type == "date" and (seconds := read_plain_dates(column, coded)) is not None:
        return replace(column, day_first=conventions.day_first), seconds
    if column.type == "date" and not stated:
        readings = [BLANK if fold(v) in column.missing else read_date(v) for v in coded.values]
    else:
        readings = readings_of(column, coded.values)
    counts = coded.counts()
    units = Counter(reading.unit for reading in readings if reading.unit)
    if units and units.most_common(1)[0][1] > max(2, len(readings) / 2):
        column = replace(column, unit=units.most_common(1)[0][0])
    strays = [i for i, r in enumerate(readings) if not r.fits or r.unit not in ("", column.unit)]
    if strays:
        filled = sum(counts[i] for i, reading in enumerate(readings) if reading is not BLANK)
        share = counts[strays].sum() / filled
        amounts = len(readings) - len(strays)
        if not stated and amounts <= (4 if counts[strays].sum() == 1 else _MANY_VALUES):
            return None
        words = sorted({fold(coded.values[i]) for i in strays})
        if len(words) <= 5 and share < 0.9 and not any(map(str.isdigit, "".join(words))):
            column = replace(column, missing=sorted({*column.missing, *words}))
            for index in strays:
                readings[index] = BLANK
        elif not stated and (share > 0.05 or _are_codes(column, readings, words)):
            return None
        else:
            raise _stray_error(column, coded, strays)
    column = _with_convention(column, coded, readings, conventions)
    amounts = settle(column, coded, readings)
    return column, read_column(column, amounts) if column.type == "number" else amounts


def _are_codes(column: Column, readings: list[Reading], strays: list[str]) -> bool:
    """Numbers among other codes, as invoices such as C536379 and diagnoses such as V27 are."""
    if len(strays) > 1 and all(re.fullmatch(r"[a-z]{1,2}[0-9][0-9.]*", cell) for cell in strays):
        return True
    values = [reading.usual for reading in readings if reading is not BLANK and reading.usual]
    whole = column.type == "number" and all(value.is_integer() for value in values)
    return whole and (len(strays) > 10 or is_code_name(column.name))


def _stray_error(column: Column, coded: Coded, strays: list[int]) -> CellError:
    first = min(strays[:100], key=coded.first_row)
    others = [coded.values[index] for index in strays if index != first]
    also = f", nor are {listing(map(tidy, others), 3)}" if others else ""
    return CellError(
        column.name,
        f"{shown(coded.values[first])} in column {column.name!r} is not a {column.type}{also}. "
        "Correct it, list it under data.missing, make the column a category under data.types, "
        "or list the column under data.drop.",
        coded.first_row(first),
    )


def _with_convention(
    column: Column, coded: Coded, readings: list[Reading], conventions: Conventions
) -> Column:
    proven = conventions_shown(readings)
    is_date = column.type == "date"
    other = conventions.day_first if is_date else conventions.decimal_comma
    if len(proven) == 1:
        other = proven.pop()
    unsure = next((i for i, reading in enumerate(readings) if reading.is_ambiguous), None)
    if other is None and unsure is not None:
        cell = coded.values[unsure]
        # Where commas separate cells they aren't decimal marks, and semicolons go with both.
        open_marks = {",": "", ";": ".,"}.get(conventions.separator or "", ",")
        if is_date or any(mark in fold(cell) for mark in open_marks):
            choice = (
                "could have the day or the month first. Set data.day_first to true or false."
                if is_date
                else f"could be {readings[unsure].usual:g} or {readings[unsure].other:g}. "
                "Set data.decimal to '.' or ','."
            )
            problem = f"{shown(cell)} in column {column.name!r} {choice}"
            raise CellError(column.name, problem, coded.first_row(unsure))
    if is_date:
        return replace(column, day_first=other)
    decimal, thousands = (",", ".") if other else (".", ",")
    grouped = any(isinstance(value, str) and thousands in value for value in coded.values)
    return replace(column, decimal=decimal, grouped=grouped)


def _is_prose(coded: Coded) -> bool:
    """Sentences, as against names and labels, which are short or much repeated."""
    texts = [text for value in _sample(coded) if (text := as_text(value).strip())]
    words = sum(len(text.split()) + len(_UNSPACED.findall(text)) / 2 for text in texts)
    blank = [code for code, value in enumerate(coded.values[:1000]) if not as_text(value).strip()]
    filled = len(coded) - coded.counts()[blank].sum()
    varied = len(coded.values) > min(filled / 5, 1000)
    return bool(texts) and varied and words / len(texts) >= 5.5


def settle_categories(column: Column, coded: Coded, *, infer: bool) -> tuple[Column, Coded]:
    """Merge the spellings of each category under its commonest one, in an order of their own."""
    if len(coded.values) <= 10_000:
        spellings = {tidy(value) for value in coded.values}
        short = Counter(category_key(text, column) for text in spellings if len(text) <= 3)
        clashes = [key for key, count in short.items() if count > 1 and key not in (None, *TRUTHS)]
        folded = {fold(text) for text in spellings} - MISSING - set(column.missing)
        if infer and folded and folded <= set(TRUTHS) and not folded <= {"f", "n", "0", "1"}:
            column = replace(column, type="boolean")
        elif len(clashes) >= 3 and len(short) > 8:  # codes such as a, A, b and B
            column = replace(column, verbatim=True)
    keys = [category_key(value, column) for value in coded.values]
    return column, merge_spellings(coded, keys)


def merge_spellings(coded: Coded, keys: list[str | None]) -> Coded:
    tallies: Counter[tuple[str, str]] = Counter()
    for key, value, count in zip(keys, coded.values, coded.counts().tolist(), strict=True):
        if key is not None and count:
            tallies[key, tidy(value)] += count
    commonest: dict[str, str] = {}
    for key, spelling in sorted(tallies, key=lambda pair: (pair[0], -tallies[pair], pair[1])):
        commonest.setdefault(key, spelling)
    order = {key: code for code, key in enumerate(commonest)}
    codes = coded.spread([len(order) if key is None else order[key] for key in keys], np.int32)
    return Coded(codes, [*commonest.values(), None])[:]
