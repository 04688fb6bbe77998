"""What every table format hands over, and where a table starts and ends among its rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import FourfoldError
from .. import limits
from ..cells import MISSING_AMOUNT, as_text, fold, tidy
from ..numbers import is_number, read_number
from ..places import FileForm

Row = Sequence[Any]
CHUNK_CELLS = 1_000_000
HEAD_ROWS = 200
_TITLE_ROWS = 50
_TOTAL = re.compile(r"(grand |sub ?)?totals?:?|sum:?|summe|gesamt|totale?|итого|合計|合计")


@dataclass
class Reader:
    """What is known before a file is read, and what reading it finds out."""

    wanted: list[str] = field(default_factory=list)
    """Columns that should be there, which show where the header is."""
    stated: FileForm = field(default_factory=FileForm)
    trained_on: FileForm = field(default_factory=FileForm)
    targets: list[str] = field(default_factory=list)
    as_written: bool = False
    """Leave a text file's numbers as text."""
    found: dict[str, Any] = field(default_factory=dict)
    """The fields of the `FileForm` that the file turned out to have."""
    notes: list[str] = field(default_factory=list)
    unit: str = "line"
    progress: float = 0.0


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_row: int
    """The index of the first row of data."""
    row: list[str] | None
    """The header as written, which joined files repeat."""


def is_blank(row: Row) -> bool:
    return not any(as_text(cell).strip() for cell in row)


def note_empty_rows(count: int, reader: Reader, file: str) -> None:
    if count:
        reader.notes.append(f"{file}: skipped {count:,} row(s) in which every cell is empty.")


def find_header(rows: Sequence[Row], reader: Reader, file: str) -> Header:
    """Find the column names among a table's first rows, none of which is blank."""
    if not rows:
        raise FourfoldError(f"{file} is empty.")
    limits.check(max(map(len, rows)), limits.COLUMNS, file, "columns", "Keep fewer of them.")
    start = _header_row(rows, reader.wanted)
    row = [tidy(cell) for cell in rows[start]]
    stated = reader.stated.column_names
    if stated and [fold(cell) for cell in row] != [fold(name) for name in stated]:
        words = _over_numbers(rows[0], rows[1:])
        if len(stated) == len(rows[0]) and words and not any(map(_may_be_amount, words)):
            reader.notes.append(f"{file}: data.column_names replaces the file's own header.")
            reader.found["column_names"] = stated
            return Header(distinct_names(stated), 1, list(map(as_text, rows[0])))
        return _headerless(rows, stated, reader, file)
    if _is_data(row, rows[start + 1 :], reader):
        return _headerless(rows, None, reader, file)
    if start:
        reader.notes.append(f"{file}: skipped the {start} title row(s) above the header.")
    has_units = _is_units(rows[start + 1 : start + 2], rows[start + 2 :])
    if has_units:
        reader.notes.append(f"{file}: skipped the row of units below the header.")
    return Header(distinct_names(row), start + 1 + has_units, list(map(as_text, rows[start])))


def _header_row(rows: Sequence[Row], wanted: list[str]) -> int:
    filled = [[name for cell in row if (name := fold(cell))] for row in rows[:_TITLE_ROWS]]
    names = {fold(name) for name in wanted}
    usual = Counter(map(len, filled)).most_common(1)[0][0]
    # A title may hold a column's name too, but it fills fewer cells.
    scores = [len(names.intersection(row)) for row in filled]
    if (best := max(scores)) and (best > 1 or scores.count(best) <= 2):
        named = [index for index, score in enumerate(scores) if score == best]
        return next((index for index in named if len(filled[index]) >= usual - 1), named[-1])
    return next(i for i, row in enumerate(filled) if len(row) >= max(usual - 1, min(usual, 2)))


def _is_data(row: list[str], below: Sequence[Row], reader: Reader) -> bool:
    """Whether the would-be header is like the rows below it, so that the file has none."""
    wanted = {fold(name) for name in reader.wanted}
    if reader.trained_on.column_names:
        return not wanted.intersection(map(fold, row))
    numbers = [read_number(cell).usual or 0 for cell in row[:100] if is_number(cell)]
    if row[:3] == ["0", "1", "2"] or (len(numbers) > 4 and numbers == sorted(set(numbers))):
        return False  # columns named by their position, year or wavelength
    below = [other for other in below[:50] if list(map(tidy, other)) != row]
    alike = 0
    for index, name in enumerate(row[:100]):
        cells = [fold(other[index]) for other in below if index < len(other)]
        cells = [cell for cell in cells if cell not in MISSING_AMOUNT]
        if fold(name) in MISSING_AMOUNT or not cells:
            continue
        if all(map(is_number, cells)):
            if not is_number(name):
                return False
            alike += 1
        elif fold(name) in cells:
            alike += 1
        elif fold(name) in wanted:
            return False
    return alike * 2 >= len(row[:100])


def _headerless(rows: Sequence[Row], names: list[str] | None, reader: Reader, file: str) -> Header:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if known := reader.trained_on.column_names:
        names = known if len(known) == width else [n for n in known if n not in reader.targets]
    if names and len(names) != width:
        raise FourfoldError(
            f"{file} has no header and {width} columns, but there are {len(names)} column names. "
            "Give the file a header. Or give data.column_names a name for each column."
        ).mended_by("data.column_names")
    reader.found["column_names"] = names = distinct_names(names or [""] * width)
    return Header(names, 0, None)


def _over_numbers(row: Row, below: Sequence[Row]) -> list[str]:
    """A row's cells in the columns that go on with numbers."""
    sample = below[:10]
    return [
        fold(cell)
        for index, cell in enumerate(row[:100])
        if 2 * sum(index < len(other) and is_number(other[index]) for other in sample) > len(sample)
    ]


def _may_be_amount(cell: str) -> bool:
    return cell in MISSING_AMOUNT or cell[0].isdigit() or is_number(cell)


def _is_units(candidates: Sequence[Row], below: Sequence[Row]) -> bool:
    if not candidates or len(below) < 3:
        return False
    units = [cell for cell in _over_numbers(candidates[0], below) if cell not in MISSING_AMOUNT]
    if not units:  # a dash stands under each column that has no unit
        return {fold(cell) for cell in candidates[0]} - {""} == {"-"}
    return not any(map(_may_be_amount, units)) and (
        len(set(units)) > 1 or not units[0][0].isalpha()
    )


def distinct_names(cells: Iterable[Any]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = base = tidy(cell) or f"column{position}"
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{base} ({repeat})"
        names[name] = None
    return list(names)


def to_frame(rows: Sequence[Row], names: list[str], lines: Sequence[int]) -> pd.DataFrame:
    cells = np.empty((len(rows), len(names)), object)
    if rows:
        cells[:] = rows
    return pd.DataFrame(cells, np.array(lines, np.int64), names, dtype=object, copy=False)


def without_total(
    chunks: Iterable[pd.DataFrame], reader: Reader, file: str
) -> Iterator[pd.DataFrame]:
    """Leave out a last row that only sums the others."""
    held = None
    for chunk in chunks:
        if held is None or len(chunk):
            if held is not None and len(held):
                yield held
            held = chunk
    if held is None:
        return
    if len(held) and _is_total(held):
        reader.notes.append(f"{file}: skipped the totals in {reader.unit} {held.index[-1]}.")
        held = held.iloc[:-1]
    yield held


def _is_total(chunk: pd.DataFrame) -> bool:
    last = chunk.iloc[-1].tolist()
    words = [(i, cell) for i, cell in enumerate(last) if fold(cell) and not is_number(cell)]
    labels = {fold(cell) for _, cell in words}  # a merged cell repeats its text
    if len(labels) != 1 or len(last) < 2 or not _TOTAL.fullmatch(fold(words[0][1])):
        return False
    index, label = words[0]
    return chunk.iloc[:, index].tolist().count(label) == 1 and any(map(is_number, last))
