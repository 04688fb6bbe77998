"""CSV, TSV and their kin: which lines are rows, and which columns are plain numbers."""

import codecs
import io
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...core.errors import FourfoldError, SettingError
from .. import limits
from ..sources import Source, check_size, encoding_of
from .dialect import Dialect, find_dialect
from .numerals import Numerals
from .parsing import Block, Misfit, padded, parse, pc, without_spaces
from .rows import HEAD_ROWS, Reader, find_header, note_empty_rows

HEAD_CHARACTERS = 1 << 17
BLOCK_CHARACTERS = 1 << 22

# A table pasted from Markdown ends in a fence, and one from DOS in Ctrl-Z.
_ENDINGS = ("```", "\x1a")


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
    fewest_cells: int
    first_line: int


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
        dialect = find_dialect(io.StringIO(head).readlines(), reader, all_lines)
        reader.found |= {"separator": dialect.separator, "encoding": encoding}
        shape, body = _find_shape(head, lines, dialect, reader)
        numerals, empty_rows = Numerals(dialect.separator), 0
        blocks = _blocks(body, shape.first_line, len(shape.names), lines, dialect)
        with closing(_one_ahead((each, stored.tell()) for each in blocks)) as parsed:
            for block, position in parsed:
                table, numbers, skipped = _data_rows(block, shape, source.name)
                empty_rows += skipped
                reader.progress = position / max(source.size, 1)
                if reader.as_written:
                    cells = np.array([each.fill_null("").to_numpy() for each in table.columns])
                    yield pd.DataFrame(cells.T, numbers, shape.names, dtype=object, copy=False)
                else:
                    columns = map(numerals.read, shape.names, table.columns)
                    named = dict(zip(shape.names, columns, strict=True))
                    yield pd.DataFrame(named, numbers, copy=False)
        note_empty_rows(empty_rows, reader, source.name)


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


def _one_ahead(items: Iterator[Any]) -> Generator[Any, None, None]:
    """Another thread makes each item while the one before it is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while item := coming.result():
            coming = pool.submit(next, items, None)
            yield item


def _blocks(text: str, line: int, width: int, lines: Lines, dialect: Dialect) -> Iterator[Block]:
    """`text`, which starts at `line`, and then the rest of the file."""
    while True:
        block = parse(
            without_spaces(text, dialect) if dialect.spaced else text, line, width, dialect
        )
        for start, count in block.long_rows:
            # A stray quote swallows rows, and shows as a quoted cell that ends badly.
            if not dialect.is_well_quoted(block.written(start, count)):
                raise _open_quote(lines, start)
        line = block.end
        unfinished = block.written(line, None) if line <= lines.count else ""
        yield block
        more = lines.block(BLOCK_CHARACTERS)
        if len(unfinished) > (limits.LINE_CHARACTERS if more else 0):
            raise _open_quote(lines, line)
        if not (text := unfinished + more):
            return


def _open_quote(lines: Lines, line: int) -> FourfoldError:
    return FourfoldError(
        f"{lines.source.name}, line {line}: a quote opens a cell and doesn't close at its end. "
        'Close it, and write a quote inside a cell as "".'
    )


def _bare_cells(text: str, dialect: Dialect) -> list[str]:
    """Enough to tell a blank row or a repeated header."""
    return [cell.strip(" \t\ufeff\"'") for cell in text.split(dialect.separator)]


def _is_blank(text: str, dialect: Dialect) -> bool:
    """A lone pair of quotes is how one column's empty cell is written."""
    cells = text.split(dialect.separator)
    return text != '""' and all(cell.strip() in ("", '""', '" "') for cell in cells)


def _find_shape(head: str, lines: Lines, dialect: Dialect, reader: Reader) -> tuple[_Shape, str]:
    """The shape, and the text that was read below the header."""
    file, texts, found = lines.source.name, [], []
    # Asked for one column, the parser hands back each wider row with its width.
    for block in _blocks(head, 1, 1, lines, dialect):
        spans = dict(block.long_rows)
        narrow = [Misfit(n, 1, block.written(n, spans.get(n, 1))) for n in block.lines.tolist()]
        found += [row for row in sorted(narrow + block.misfits) if not _is_blank(row.text, dialect)]
        texts[block.first_line - 1 :] = block.text.split("\n")
        if len(found) > 1 or block.end > lines.count:
            break
    found = found[:HEAD_ROWS]
    widest = max((row.width for row in found), default=1)
    limits.check(widest, limits.COLUMNS, file, "columns", "Keep fewer of them.")
    columns = padded(found, widest, dialect).to_pydict().values() if found else []
    rows = [
        [cell or "" for cell in cells[: row.width]]
        for row, *cells in zip(found, *columns, strict=True)
    ]
    header = find_header(rows, reader, file)
    body, names = rows[header.first_row :], header.names
    fewest = max((i + 1 for i, cell in enumerate(header.row or names) if cell.strip()), default=1)
    if header.row and len(body) > 1 and {len(row) for row in body} == {len(names) + 1}:
        if not any(row[-1].strip() for row in body):  # a separator ends each row but the header
            names = [*names, f"column{len(names) + 1}"]
        elif len(body) > 9 and all(row[0].isdigit() for row in body):  # R's row numbers
            names = ["column0", *names]
            fewest = len(names)
    above = found[: header.first_row]
    first_line = above[-1].line + above[-1].text.count("\n") + 1 if above else found[0].line
    repeat = header.row and _bare_cells(dialect.separator.join(header.row), dialect)
    return _Shape(dialect, names, repeat, fewest, first_line), "\n".join(texts[first_line - 1 :])


def _data_rows(block: Block, shape: _Shape, file: str) -> tuple[pa.Table, np.ndarray, int]:
    """The rows that hold data, their lines, and how many rows had only empty cells."""
    dialect, width, table, lines = shape.dialect, len(shape.names), block.table, block.lines
    empty_rows = 0

    def is_data(text: str) -> bool:
        nonlocal empty_rows
        if _is_blank(text, dialect) or (text == '""' and width > 1):
            empty_rows += dialect.separator in text.strip(" ")
            return False
        return text not in _ENDINGS and _bare_cells(text, dialect) != shape.header

    # The first cell clears nearly every row.
    starts = pa.array(["", None, *_ENDINGS, *(shape.header or [])[:1]], pa.string())
    doubtful = pc.is_in(pc.ascii_trim(table[0], " \t\ufeff\"'"), starts).to_numpy()
    if others := [n for n in lines[doubtful].tolist() if not is_data(block.written(n))]:
        kept = ~np.isin(lines, others)
        table, lines = table.filter(kept), lines[kept]
    short = [row for row in block.misfits if is_data(row.text)]
    for row in short:
        if not shape.fewest_cells <= row.width < width:  # only columns with no name may be left off
            fix = (
                f"Put quotes around any cell that holds {dialect.separator!r}."
                if row.width > width
                else "Complete the row, or remove it."
            )
            raise FourfoldError(
                f"{file}, line {row.line}: the row has {row.width} cell(s), but the table has "
                f"{width} columns. {fix}"
            )
    if short:
        lines = np.concatenate([lines, [row.line for row in short]])
        table = pa.concat_tables([table, padded(short, width, dialect)]).take(lines.argsort())
        lines.sort()
    return table, lines, empty_rows
