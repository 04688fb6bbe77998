"""CSV, TSV and their kin: which lines are rows, and which columns are plain numbers."""

import codecs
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
from ...core.threads import in_order
from .. import limits
from ..frames import EXACT_BELOW, has_padded, plain_numbers
from ..sources import Source, check_size, encoding_of
from .dialect import Dialect, find_dialect
from .parsing import BLANKS, Row, parse_columns, parse_rows
from .rows import HEAD_ROWS, Reader, find_header, note_empty_rows, to_frame

HEAD_CHARACTERS = 1 << 17
BLOCK_CHARACTERS = 1 << 22
# Each column of a block has a fixed cost, so a wide table's blocks are larger.
_BLOCK_PER_COLUMN, _MOST_BLOCKS = 300, 8

_PLAIN_NUMBER = re.compile(r" *-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r" *-?[0-9]{1,3}(\.[0-9]{3})?")


class Lines:
    """A file's text in blocks of whole lines, counting them."""

    def __init__(self, source: Source, text: io.TextIOWrapper) -> None:
        self.source = source
        self.count = 0
        self._text = text
        self._characters = 0

    def block(self, size: int) -> str:
        """About `size` characters. The last line gets a line end if it has none."""
        try:
            start = self._text.read(size)
            rest = self._text.readline(limits.LINE_CHARACTERS + 1)
        except UnicodeError:
            raise undecodable(self.source, self._text.encoding) from None
        self.count += int(np.count_nonzero(np.frombuffer(start.encode(), np.uint8) == ord("\n")))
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
        return block.replace("\0", "") if "\0" in block else block


def undecodable(source: Source, encoding: str) -> FourfoldError:
    with source.open() as content:
        text = io.TextIOWrapper(content, encoding, errors="replace")
        line = next((n for n, line in enumerate(text, 1) if "\ufffd" in line), 1)
    return FourfoldError(
        f"{source.name}, line {line}: these bytes are not {encoding}, as the file's other text "
        "is. Save the file as UTF-8. Or name its character set in data.encoding."
    ).mended_by("data.encoding")


@dataclass(frozen=True)
class _Block:
    text: str
    lines: range
    position: int  # of its end, in the file as stored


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

    def try_columns(self, block: _Block) -> tuple[_Block, pd.DataFrame | None]:
        text, lines, frame = block.text, block.lines, None
        if self.header_line not in text:
            frame = parse_columns(text, len(lines), len(self.names), self.dtypes, self.dialect)
        if frame is not None:
            frame.columns, frame.index = pd.Index(self.names), pd.RangeIndex.from_range(lines)
        return block, frame


class _Rows:
    """The rows that hold anything, from blocks of which one may end within a quoted cell."""

    def __init__(self, dialect: Dialect, file: str) -> None:
        self._dialect, self._file = dialect, file
        self.unfinished, self._unfinished_line = "", 0
        self.empty = 0

    def of(self, block: str, last_line: int) -> list[Row]:
        text = self.unfinished + block
        lines = _split(text)
        first = line = last_line - len(lines) + 1
        rows = []
        for row in parse_rows(text, first, self._dialect):
            written = "".join(lines[row.line - first : (line := row.last_line + 1) - first])
            # A stray quote swallows rows, and shows as a quoted cell that ends badly.
            if row.last_line > row.line and not self._dialect.is_well_quoted(written):
                raise self._open_quote(row.line)
            if "".join(row.cells).strip() or written == '""\n':
                rows.append(row)
            elif len(row.cells) > 1 and (rows or first > 1):
                self.empty += 1
        self.unfinished, self._unfinished_line = "".join(lines[line - first :]), line
        self.check_finished(limits.LINE_CHARACTERS)
        return rows

    def check_finished(self, spare_characters: int = 0) -> None:
        if len(self.unfinished) > spare_characters:
            raise self._open_quote(self._unfinished_line)

    def _open_quote(self, line: int) -> FourfoldError:
        return FourfoldError(
            f"{self._file}, line {line}: a quote opens a cell and doesn't close at its end. "
            'Close it, and write a quote inside a cell as "".'
        )


def read_delimited(source: Source, reader: Reader) -> Iterator[pd.DataFrame]:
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
        rows = _Rows(dialect, source.name)
        if not (found := rows.of(head, lines.count)):
            rows.check_finished()
        shape, body = _find_shape(found, head, dialect, reader, source.name)
        yield _checked_frame(body, shape, source.name)
        size = BLOCK_CHARACTERS * min(len(shape.names) // _BLOCK_PER_COLUMN + 1, _MOST_BLOCKS)

        def blocks() -> Iterator[_Block]:
            first = lines.count + 1
            while text := lines.block(size):
                yield _Block(text, range(first, first := lines.count + 1), stored.tell())

        # Prediction has threads of its own, and its frames of texts are large.
        parsed = in_order(shape.try_columns, blocks(), threaded=not reader.as_written)
        for block, frame in parsed:
            reader.progress = block.position / max(source.size, 1)
            if frame is None or rows.unfinished:
                frame = _checked_frame(rows.of(block.text, block.lines[-1]), shape, source.name)
            yield frame
        rows.check_finished()
        note_empty_rows(rows.empty, reader, source.name)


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
                "out wrong, save it as UTF-8. Or set data.encoding."
            )
        return encoding
    raise FourfoldError(
        f"{source.name} is not a text file. Tables can be CSV, TSV, Parquet, Excel or JSON Lines, "
        "with the extension to match."
    )


def _split(block: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode's separators inside a line."""
    return io.StringIO(block).readlines()


def _find_shape(
    rows: list[Row], head: str, dialect: Dialect, reader: Reader, file: str
) -> tuple[_Shape, list[Row]]:
    header = find_header([row for _, row, _ in rows[:HEAD_ROWS]], reader, file)
    body = rows[header.first_row :]
    names = header.names
    fewest = max((i + 1 for i, cell in enumerate(header.row or names) if cell.strip()), default=1)
    widths = Counter(len(row) for _, row, _ in body)
    if header.row and len(body) > 1 and list(widths) == [len(names) + 1]:
        if not any(
            row[-1].strip() for _, row, _ in body
        ):  # a separator ends each row but the header
            names = [*names, f"column{len(names) + 1}"]
        elif len(body) > 9 and all(row[0].isdigit() for _, row, _ in body):  # R's row numbers
            names = ["column0", *names]
            fewest = len(names)
    written = _split(head)[rows[max(header.first_row - 1, 0)][0] - 1] if header.row else "\0"
    sample = [row for _, row, _ in body[:2000] if len(row) == len(names)]
    columns = enumerate(list(zip(*sample, strict=True)) or [()] * len(names))
    dtypes = {i: dtype for i, cells in columns if (dtype := _dtype(cells, dialect, reader))}
    return _Shape(dialect, names, header.row, written, fewest, dtypes), body


def _dtype(cells: tuple[str, ...], dialect: Dialect, reader: Reader) -> Any:
    if reader.as_written:
        return object
    filled = {cell for cell in set(cells) if cell.strip() not in BLANKS}
    if not filled or not all(map(_PLAIN_NUMBER.fullmatch, filled)):
        return "category" if len(filled) * 4 <= len(cells) else object
    has_points = any("." in cell for cell in filled)
    if dialect.separator != "," and has_points and all(map(_MAYBE_THOUSANDS.fullmatch, filled)):
        return object
    return None


def _checked_frame(rows: list[Row], shape: _Shape, file: str) -> pd.DataFrame:
    width = len(shape.names)
    # A table pasted from Markdown ends in a fence, and one from DOS in Ctrl-Z.
    not_data = [shape.header, ["```"], ["\x1a"], [""] if width > 1 else None]
    rows = [row for row in rows if row.cells not in not_data]
    for line, row, _ in rows:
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
    frame = to_frame([row for _, row, _ in rows], shape.names, [row.line for row in rows])
    if len(shape.dtypes) == width:
        return frame
    columns = {}
    for index, cells in enumerate(frame.to_numpy().T):
        numbers = None if index in shape.dtypes else _numbers(cells)
        columns[shape.names[index]] = (
            pd.Series(cells, frame.index, object) if numbers is None else numbers
        )
    return pd.DataFrame(columns, frame.index)


def _numbers(cells: Any) -> Any:
    """None where a float would lose leading zeros or last digits."""
    numbers = plain_numbers(cells)
    if numbers is None or (abs(numbers) >= EXACT_BELOW).any() or has_padded(cells):
        return None
    return numbers
