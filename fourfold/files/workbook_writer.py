"""Writing a workbook. A cell that a spreadsheet would round or run is stored as text."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from ..core.errors import FourfoldError
from .spelling import text_of, values_of

_ROWS = 1_048_575
_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
_DIGITS = 15
_FIRST_DAY = date(1900, 3, 1)  # spreadsheets count a 29 February before it
_PLAIN_NUMBER = re.compile(r"(?!-[0.]*$)-?(0|[1-9][0-9]*)(?:\.([0-9]{1,30}))?")
# What XML can't hold is written as _x000D_, and so is a text's own underscore that looks like that.
_ESCAPED = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(chunks: Iterable[Any], draft: Path, from_text: bool) -> None:
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("predictions")
    rows = 0
    try:
        for number, chunk in enumerate(chunks):
            columns = [values_of(cells, from_text) for _, cells in chunk.items()]
            _check(len(columns), _COLUMNS, "columns")
            _check(rows := rows + len(columns[0]), _ROWS, "rows")
            if number == 0:
                sheet.append([_text_cell(sheet, str(name)) for name in chunk])
            for row in zip(*columns, strict=True):
                sheet.append([_cell(sheet, value, from_text) for value in row])
    finally:
        sheet.close()
    workbook.save(draft)


def _cell(sheet: Any, value: Any, from_text: bool) -> Any:
    if isinstance(value, bool | None) or _is_plain_time(value):
        return value
    text = text_of(value)
    if isinstance(value, float) and math.isfinite(value):
        return _number_cell(sheet, text)
    may_be_number = from_text or isinstance(value, int | Decimal)
    number = _PLAIN_NUMBER.fullmatch(text) if may_be_number else None
    if not number:
        return _text_cell(sheet, text)
    whole, fraction = number.groups("")
    is_a_floats = bool(fraction) and repr(float(text)) == text
    if len((whole + fraction).lstrip("0")) > _DIGITS and not is_a_floats:
        return _text_cell(sheet, text)
    cell = _number_cell(sheet, text)
    if fraction.endswith("0"):
        cell.number_format = "0." + "0" * len(fraction)
    elif not fraction and len(whole) > 11:  # which would be shown as 1.23457E+11
        cell.number_format = "0"
    return cell


def _is_plain_time(value: Any) -> bool:
    """A sheet knows no zones, and counts in milliseconds."""
    if isinstance(value, datetime | time):
        is_finer = value.microsecond % 1000 or getattr(value, "nanosecond", 0)
        return not (value.tzinfo or is_finer) and (
            isinstance(value, time) or value.date() >= _FIRST_DAY
        )
    return isinstance(value, date) and value >= _FIRST_DAY


def _number_cell(sheet: Any, digits: str) -> Any:
    cell = WriteOnlyCell(sheet, digits)  # given a float, openpyxl drops its 17th digit
    cell.data_type = "n"
    return cell


def _text_cell(sheet: Any, text: str) -> Any:
    text = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    _check(len(text), _CELL_CHARACTERS, "characters in a cell")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # never a formula
    return cell


def _check(count: int, most: int, what: str) -> None:
    if count > most:
        raise FourfoldError(
            f"A workbook holds at most {most:,} {what}. Write a .csv or .parquet file."
        )
