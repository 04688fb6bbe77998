"""Cutting separated text into cells, with pandas' parser.

Left to itself, it fills a short row with blanks and reads 0042 as 42. So its columns are taken only
where counts prove that it did neither, and any other text is asked for cell by cell.
"""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..frames import EXACT_BELOW
from .dialect import Dialect

BLANKS = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "?"]
_ROW_END = "\ufdd0"  # Unicode keeps it for a program's own use
_STAND_IN = "\x1f"  # for a separator of several bytes
_CACHED_BYTES = 1 << 17


class Row(NamedTuple):
    line: int
    cells: list[str]
    last_line: int


def parse_rows(text: str, first_line: int, dialect: Dialect) -> Iterator[Row]:
    """Every whole row, whatever its width. One that is within a quote at the end is left out."""
    separator = dialect.separator if dialect.separator.isascii() else _STAND_IN
    line_end = f"{separator}{_ROW_END}{separator}"
    # The last line closes any open quote, and is otherwise a row of its own.
    whole = f"{text}x{dialect.quote or ''}".replace("\n\ufeff", "\n").replace("\n", line_end)
    # With the separator for a line's end, the parser gives all cells as one column.
    options = {"delimiter": "\0", "lineterminator": separator, "skip_blank_lines": separator == " "}
    content = whole.replace(dialect.separator, separator).encode()
    frame = _read(content, dialect, names=[0], dtype=object, na_filter=False, **options)
    cells: list[str] = frame[0].tolist()
    start, line = 0, first_line
    for end in np.flatnonzero(frame[0].to_numpy() == _ROW_END).tolist():
        row, start = cells[start:end], end + 1
        breaks = "\0".join(row).count(line_end)
        if breaks or separator != dialect.separator:
            row = [c.replace(line_end, "\n").replace(separator, dialect.separator) for c in row]
        yield Row(line, row, line + breaks)
        line += breaks + 1


def parse_columns(
    text: str, lines: int, width: int, dtypes: dict[int, Any], dialect: Dialect
) -> pd.DataFrame | None:
    """None unless each line is one whole row that holds something.

    A column that isn't in `dtypes` comes as numbers, if it holds them.
    """
    if width == 1 or not dialect.separator.isascii():
        return None
    content, blanks = text.encode(), {i: BLANKS for i in range(width) if i not in dtypes}
    try:
        frame = _read(content, dialect, dtype=dtypes, na_values=blanks, keep_default_na=False)
    except ValueError, OverflowError:
        return None
    if frame.shape != (lines, width) or _has_empty_row(frame):
        return None
    # pandas refuses a long row, so the right number of separators proves that none is short.
    spare = _marks(content, dialect) - [lines * (width - 1), 0]
    if spare.any() or (dialect.quote and dialect.quote in text):
        spare -= sum(_marks_within(series, dialect) for _, series in frame.items())
    if spare[0] or (blanks and spare[1]):
        return None
    floats = (frame[i].to_numpy() for i, dtype in enumerate(frame.dtypes) if dtype.kind == "f")
    return None if any((np.abs(each) >= EXACT_BELOW).any() for each in floats) else frame


def _read(content: bytes, dialect: Dialect, **options: Any) -> pd.DataFrame:
    usual = {"header": None, "engine": "c", "low_memory": False, **dialect.options()}
    return pd.read_csv(io.BytesIO(content), **usual | options)


def _has_empty_row(frame: pd.DataFrame) -> bool:
    empty = np.ones(len(frame), bool)
    for _, series in frame.items():
        empty &= np.asarray(series.isin(("", " ")) if series.dtype.kind == "O" else series.isna())
        if not empty.any():
            return False
    return True


def _marks(content: bytes, dialect: Dialect) -> np.ndarray:
    """The count of separators, and of words that start as 042 does."""
    symbols = np.frombuffer(b"".join([b"\n", content, b"\n\n\n"]), np.uint8)
    counts = np.zeros(2, int)
    for start in range(0, len(content) + 1, _CACHED_BYTES):
        part = symbols[start : start + _CACHED_BYTES + 3]
        found, is_digit = part[:-3] == ord(dialect.separator), part[2:] - np.uint8(ord("0")) < 10
        counts[0] += np.count_nonzero(found)
        found |= part[:-3] <= ord("'")  # line ends, spaces and quotes
        found &= (part[1:-2] == ord("0")) & is_digit[:-1] & is_digit[1:]
        counts[1] += np.count_nonzero(found)
    return counts


def _marks_within(series: Any, dialect: Dialect) -> np.ndarray:
    def count(cells: Any) -> np.ndarray:
        return _marks("\n".join([c for c in cells if isinstance(c, str)]).encode(), dialect)

    is_coded = isinstance(series.dtype, pd.CategoricalDtype)
    if series.dtype.kind != "O" or (is_coded and not count(series.cat.categories).any()):
        return count(())
    return count(series.tolist())
