"""From separated text to cells, with Arrow's parser, and the line that each row starts on."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from .dialect import UNUSED_SEPARATOR, Dialect

pc: Any = pyarrow.compute  # whose functions are made at import, unseen by a type checker


class Misfit(NamedTuple):
    """A row that is wider or narrower than was asked for."""

    line: int
    width: int
    text: str


@dataclass
class Block:
    """Some whole lines. Each row is in `table` or in `misfits`."""

    text: str
    first_line: int
    table: pa.Table
    """Texts, with null for an empty one."""
    lines: np.ndarray
    misfits: list[Misfit]
    long_rows: list[tuple[int, int]]
    """The first line and the number of lines of each row that has several."""
    end: int
    """The line after the last whole row. Any text from there on has a quote that is still open."""

    def written(self, line: int, count: int | None = 1) -> str:
        start = line - self.first_line
        return "\n".join(self._texts[start : count and start + count])

    @cached_property
    def _texts(self) -> list[str]:
        return self.text.split("\n")


def parse(text: str, first_line: int, width: int, dialect: Dialect) -> Block:
    # One more line shows whether a quote is left open: if so, it joins the row before it.
    table, misfits = _read(text + ".\n", width, dialect)
    places = np.array([each.number - 1 for each in misfits], np.int64)
    fits = np.ones(len(table) + len(misfits), bool)
    fits[places] = False
    spans = np.ones(len(fits), np.int64)
    if dialect.quote and dialect.quote in text and len(fits) <= text.count("\n"):
        spans[places] += np.array([each.text.count("\n") for each in misfits], np.int64)
        for cells in table.columns:
            spans[fits] += pc.count_substring(cells, "\n").fill_null(0).to_numpy()
    starts = first_line + np.cumsum(spans) - spans
    end, lines = int(starts[-1]), starts[:-1][fits[:-1]]
    odd = [
        Misfit(line, each.actual_columns, each.text)
        for line, each in zip(starts[places].tolist(), misfits, strict=True)
        if line < end
    ]
    long_rows = [(int(starts[row]), int(spans[row])) for row in np.flatnonzero(spans[:-1] > 1)]
    return Block(text, first_line, table[: len(lines)], lines, odd, long_rows, end)


def padded(rows: list[Misfit], width: int, dialect: Dialect) -> pa.Table:
    """Short rows, with empty cells at their ends."""
    text = "".join(f"{row.text}{dialect.separator * (width - row.width)}\n" for row in rows)
    return _read(text, width, dialect)[0]


def without_spaces(text: str, dialect: Dialect) -> str:
    """Remove the spaces before each cell, which would hide its opening quote from the parser."""
    pattern = f"([{re.escape(dialect.separator)}\n]) *({dialect.quoted_text})?"
    return pc.replace_substring_regex("\n" + text, pattern, r"\1\2").as_py()[1:]


def _read(text: str, width: int, dialect: Dialect) -> tuple[pa.Table, list[Any]]:
    own = dialect.separator
    separator = own if own.isascii() else UNUSED_SEPARATOR  # Arrow takes a single byte
    content = text.replace(own, separator).encode()
    names, misfits = list(map(str, range(width))), []

    def set_aside(row: Any) -> str:
        misfits.append(row._replace(text=row.text.replace(separator, own)))
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        # With threads, Arrow doesn't number the rows that it sets aside.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=dialect.quote or False,
            escape_char=dialect.escape or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    if separator != own:
        table = pa.table([pc.replace_substring(c, separator, own) for c in table.columns], names)
    return table, misfits
