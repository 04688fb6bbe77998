"""CSV, TSV and their kin.

The `csv` module reads the start of a file and any irregular stretch, since it shows each row's
line and length. pandas, which is several times as fast but fills a short row with blanks, reads
the blocks that can be proved to hold one whole row on every line.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import FourfoldError, SettingError
from .. import limits
from ..frames import plain_numbers
from ..sources import Source, check_size, encoding_of
from .dialect import Dialect, find_dialect
from .rows import HEAD_ROWS, Reader, find_header, note_empty_rows, to_frame

HEAD_CHARACTERS = 1 << 17
BLOCK_CHARACTERS = 1 << 22

_BLANKS = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "?"]
_PLAIN_NUMBER = re.compile(r" *-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r" *-?[0-9]{1,3}(\.[0-9]{3})?")

Numbered = list[tuple[int, list[str]]]


class Lines:
    """A file's text in blocks of whole lines, counting them."""

    def __init__(self, source: Source, text: io.TextIOWrapper) -> None:
        self.source = source
        self.count = 0
        self.empty_rows = 0
        self._text = text
        self._characters = 0

    def block(self, size: int) -> str:
        """About `size` characters. The last line gets a line end if it has none."""
        try:
            start = self._text.read(size)
            rest = self._text.readline(limits.LINE_CHARACTERS + 1)
        except UnicodeError:
            raise undecodable(self.source, self._text.encoding) from None
        self.count += start.count("\n")
        line = f"{self.source.name}, line {self.count + 1},"
        fix = "Check that the file is a table."
        length = len(start) - start.rfind("\n") - 1 + len(rest.rstrip("\n"))
        limits.check(length, limits.LINE_CHARACTERS, line, "characters", fix)
        block = start + rest
        self._characters += len(block)
        check_size(self._characters, self.source)
        if block and not block.endswith("\n"):
            block += "\n"
        self.count += block.count("\n", len(start))
        return block.replace("\0", "")


def undecodable(source: Source, encoding: str) -> FourfoldError:
    with source.open() as content:
        text = io.TextIOWrapper(content, encoding, errors="replace")
        line = next((n for n, line in enumerate(text, 1) if "\ufffd" in line), 1)
    return FourfoldError(
        f"{source.name}, line {line}: these bytes are not {encoding}, as the file's other text "
        "is. Save the file as UTF-8, or name its character set in data.encoding."
    )


@dataclass(frozen=True)
class _Shape:
    """What the start of the file showed about its rows."""

    dialect: Dialect
    names: list[str]
    header: list[str] | None
    header_line: str
    fewest_cells: int
    dtypes: dict[Any, Any]
    """For pandas. It reads the columns that aren't here as numbers, if they are."""


def read_delimited(source: Source, reader: Reader) -> Iterator[pd.DataFrame]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    encoding = text_encoding(source, reader)

    def all_lines() -> Iterator[str]:
        with open_lines(source, encoding) as (lines, _):
            while block := lines.block(BLOCK_CHARACTERS):
                yield from block.split("\n")

    with open_lines(source, encoding) as (lines, stored):
        head = lines.block(HEAD_CHARACTERS).lstrip("\ufeff")
        while lines.count < HEAD_ROWS and (more := lines.block(HEAD_CHARACTERS)):
            head += more
        dialect = find_dialect(_split(head), reader, all_lines)
        reader.found |= {"separator": dialect.separator, "encoding": encoding}
        shape, rows = _find_shape(_parse(head, lines, dialect), head, dialect, reader, source.name)
        yield _checked_frame(rows, shape, source.name)
        while block := lines.block(BLOCK_CHARACTERS):
            reader.progress = stored.tell() / max(source.size, 1)
            frame = _parse_regular(block, lines.count, shape)
            if frame is None:
                frame = _checked_frame(_parse(block, lines, dialect), shape, source.name)
            yield frame
        note_empty_rows(lines.empty_rows, reader, source.name)


@contextmanager
def open_lines(source: Source, encoding: str) -> Iterator[tuple[Lines, Any]]:
    with source.open_both() as (content, stored):
        yield Lines(source, io.TextIOWrapper(content, encoding)), stored


def text_encoding(source: Source, reader: Reader) -> str:
    if stated := reader.stated.encoding:
        try:
            return codecs.lookup(stated).name
        except LookupError:
            raise SettingError(
                "data.encoding", f"is {stated!r}, which is no character set. Try utf-8 or cp1252."
            ) from None
    if encoding := encoding_of(source.telling_bytes(), reader.trained_on.encoding):
        if not encoding.startswith("utf") and encoding != reader.trained_on.encoding:
            reader.notes.append(
                f"{source.name} is not UTF-8, and was read as {encoding}. If its letters come "
                "out wrong, save it as UTF-8 or set data.encoding."
            )
        return encoding
    raise FourfoldError(
        f"{source.name} is not a text file. Tables can be CSV, TSV, Parquet, Excel or JSON Lines, "
        "with the extension to match."
    )


def _split(block: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode's separators inside a line."""
    return io.StringIO(block).readlines()


def _parse(block: str, lines: Lines, dialect: Dialect) -> Numbered:
    """The rows that start in a block, each with its line. The last may run on past its end."""
    texts = _split(block)
    count, first = len(texts), lines.count - len(texts) + 1

    def feed() -> Iterator[str]:
        yield from texts[:count]
        while line := lines.block(0):
            texts.append(line)
            yield line

    rows, start = [], 0
    parser = csv.reader(feed(), **dialect.options())
    try:
        for row in parser:
            end = parser.line_num
            if end - start > 1 or (row and row[-1].endswith("\n")):
                # A stray quote swallows rows, and shows as a quoted cell that ends badly.
                list(csv.reader(texts[start:end], strict=True, **dialect.options()))
            if "".join(row).strip() or texts[start] == '""\n':
                rows.append((first + start, row))
            elif len(row) > 1 and (rows or first > 1):
                lines.empty_rows += 1
            if (start := end) >= count:
                break
    except csv.Error:
        raise FourfoldError(
            f"{lines.source.name}, line {first + start}: a quote opens a cell and doesn't close "
            'at its end. Close it, and write a quote inside a cell as "".'
        ) from None
    return rows


def _find_shape(
    rows: Numbered, head: str, dialect: Dialect, reader: Reader, file: str
) -> tuple[_Shape, Numbered]:
    header = find_header([row for _, row in rows[:HEAD_ROWS]], reader, file)
    body = rows[header.first_row :]
    names = header.names
    fewest = max((i + 1 for i, cell in enumerate(header.row or names) if cell.strip()), default=1)
    widths = Counter(len(row) for _, row in body)
    if header.row and len(body) > 1 and list(widths) == [len(names) + 1]:
        if not any(row[-1].strip() for _, row in body):  # a separator ends each row but the header
            names = [*names, f"column{len(names) + 1}"]
        elif len(body) > 9 and all(row[0].isdigit() for _, row in body):  # R's row numbers
            names = ["column0", *names]
            fewest = len(names)
    written = _split(head)[rows[max(header.first_row - 1, 0)][0] - 1] if header.row else "\0"
    sample = [row for _, row in body[:2000] if len(row) == len(names)]
    dtypes = {
        index: dtype
        for index in range(len(names))
        if (dtype := _dtype([row[index] for row in sample], dialect, reader))
    }
    return _Shape(dialect, names, header.row, written, fewest, dtypes), body


def _dtype(cells: list[str], dialect: Dialect, reader: Reader) -> Any:
    if reader.as_written:
        return object
    filled = {cell for cell in cells if cell.strip() not in _BLANKS}
    if not filled or not all(map(_PLAIN_NUMBER.fullmatch, filled)):
        return "category" if len(filled) * 4 <= len(cells) else object
    has_points = any("." in cell for cell in filled)
    if dialect.separator != "," and has_points and all(map(_MAYBE_THOUSANDS.fullmatch, filled)):
        return object
    return None


def _checked_frame(rows: Numbered, shape: _Shape, file: str) -> pd.DataFrame:
    width = len(shape.names)
    # A table pasted from Markdown ends in a fence, and one from DOS in Ctrl-Z.
    not_data = [shape.header, ["```"], ["\x1a"], [""] if width > 1 else None]
    rows = [(line, row) for line, row in rows if row not in not_data]
    for line, row in rows:
        if len(row) == width:
            continue
        if not shape.fewest_cells <= len(row) < width:
            separator = shape.dialect.separator
            fix = (
                f"Put quotes around any cell that holds {separator!r}."
                if len(row) > width
                else "Complete the row, or remove it."
            )
            raise FourfoldError(
                f"{file}, line {line}: the row has {len(row)} cell(s), but the table has "
                f"{width} columns. {fix}"
            )
        row += [""] * (width - len(row))  # only columns with no name are left off
    frame = to_frame([row for _, row in rows], shape.names, [line for line, _ in rows])
    if len(shape.dtypes) == width:
        return frame
    columns = {}
    for index, cells in enumerate(frame.to_numpy().T):
        numbers = None if index in shape.dtypes else plain_numbers(cells)
        columns[shape.names[index]] = (
            pd.Series(cells, frame.index, object) if numbers is None else numbers
        )
    return pd.DataFrame(columns, frame.index)


def _parse_regular(block: str, last_line: int, shape: _Shape) -> pd.DataFrame | None:
    """The block as a frame, or None unless each of its lines is one whole row of data."""
    dialect, width = shape.dialect, len(shape.names)
    separator = dialect.separator
    bare = separator * (width - 1) + "\n"
    if width == 1 or block.startswith((bare, "\ufeff")) or "\n" + bare in block:
        return None
    if shape.header_line in block or not separator.isascii():
        return None
    content = block.encode()
    try:
        frame = pd.read_csv(
            io.BytesIO(content),
            header=None,
            dtype=shape.dtypes,
            keep_default_na=False,
            na_values={index: _BLANKS for index in range(width) if index not in shape.dtypes},
            low_memory=False,
            **dialect.options(),
        )
    except ValueError:
        return None
    symbols = np.frombuffer(content, np.uint8)
    count = np.count_nonzero(symbols == ord("\n"))
    if frame.shape != (count, width):
        return None
    # pandas refuses a long row, so the right number of separators proves that none is short.
    spare = np.count_nonzero(symbols == ord(separator)) - count * (width - 1)
    if dialect.quote and dialect.quote in block:
        spare -= sum(_marks_within(series, separator) for _, series in frame.items())
    if spare:
        return None
    frame.columns = pd.Index(shape.names)
    frame.index = pd.RangeIndex(last_line - count + 1, last_line + 1)
    return frame


def _marks_within(series: Any, mark: str) -> int:
    if isinstance(series.dtype, pd.CategoricalDtype):
        counts = np.array([value.count(mark) for value in series.cat.categories] + [0])
        return int(counts[series.array.codes].sum()) if counts.any() else 0
    if series.dtype.kind != "O":
        return 0
    return "".join([cell for cell in series.tolist() if isinstance(cell, str)]).count(mark)
