"""A column's cells as CSV and JSON spell them. Each keeps its own type."""

import json
import math
import re
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

import numpy as np
import pandas as pd
import regex
from pydantic_core import to_json

# A spreadsheet runs a cell that starts with a sign, unless it is only a number.
_SIGNS = "=+-@\uff0b\uff0d\uff1d\uff20"
_ONLY_A_NUMBER = regex.compile(r" *[+-][0-9.,%\p{Sc}\p{Zs}]*([eE][+-]?[0-9]+)?")
# In cells that each follow a NUL: one that starts with a sign, unless it is a plain number.
_MAY_RUN = re.compile(rf"\0\s*[{re.escape(_SIGNS)}](?![0-9.]*\0)")
_dump = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def values_of(column: Any, from_text: bool = False) -> list[Any]:
    """An array's or a Series' cells as Python's own objects, with None for a blank."""
    if not isinstance(column.dtype, np.dtype) or column.dtype.kind in "mM":
        column = pd.Series(column).astype(object)
    cells = np.asarray(column)
    if cells.dtype == np.float32:
        cells = cells.astype(str).astype(float)  # its own digits, with no noise after them
    if (blank := pd.isna(cells)).any():
        cells = np.where(blank, np.array(None), cells)
    values = cells.tolist()
    if from_text and cells.dtype == object:
        return [None if isinstance(value, str) and not value else value for value in values]
    return values


def text_of(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, bool | list | dict):
        return _dump(value)
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def only_texts(column: Any) -> list[str] | None:
    """The cells, if each is a text. Such a column, as all a CSV's are, has quicker ways."""
    is_text = column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "string"
    return column.tolist() if is_text else None


def in_csv(column: Any, separator: str) -> list[str]:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    if numbers := plain_numbers(column):
        return numbers
    texts = only_texts(column) or list(map(text_of, values_of(column)))
    # One look at the whole column spares most cells a look of their own.
    whole = "\0".join(texts)
    if any(sign in whole for sign in _SIGNS):
        has_nul = whole.count("\0") >= len(texts)
        if has_nul or _MAY_RUN.search(f"\0{whole}\0"):
            texts = [f"'{text}" if _would_run(text) else text for text in texts]
    return quoted_where_needed(texts, separator, whole)


def quoted_where_needed(texts: list[str], separator: str, joined: str = "") -> list[str]:
    whole = joined or "".join(texts)
    if any(mark in whole for mark in f'{separator}"\r\n'):
        needs_quotes = re.compile(f'[{separator}"\r\n]').search
        texts = [quoted(text) if needs_quotes(text) else text for text in texts]
    return texts


def _would_run(text: str) -> bool:
    return text.lstrip().startswith(tuple(_SIGNS)) and not _ONLY_A_NUMBER.fullmatch(text)


def in_json(column: Any, from_text: bool) -> tuple[list[str], str]:
    """The cells, and the quote that each still needs around it, if any."""
    if not (texts := only_texts(column)):
        return plain_numbers(column) or list(map(json_of, values_of(column, from_text))), ""
    whole = "".join(texts)
    if len(encode_basestring(whole)) == len(whole) + 2 and all(texts):
        return texts, '"'
    empty = "null" if from_text else '""'
    return [encode_basestring(text) if text else empty for text in texts], ""


def json_of(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        return _dump(value)
    is_number = isinstance(value, int) or (
        isinstance(value, float | Decimal) and math.isfinite(value)
    )
    is_bare = is_number or isinstance(value, list | dict | np.ndarray)
    return text_of(value) if is_bare else _dump(text_of(value))


def plain_numbers(column: Any) -> list[str] | None:
    """For an array of finite numbers. Pydantic spells them several times as fast as `repr`."""
    if not isinstance(column.dtype, np.dtype) or column.dtype.kind not in "iuf" or not len(column):
        return None
    if not np.isfinite(cells := np.asarray(column)).all():
        return None
    return to_json(values_of(cells))[1:-1].decode().split(",")
