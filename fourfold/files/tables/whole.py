"""A whole table for training, held compactly: numbers as arrays, and all else coded."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from ...core.console import progress
from .. import limits
from ..cells import Cells, Coded, as_coded, find_name
from ..frames import EXACT_BELOW, cells_of
from ..numbers import BLANK, read_number
from ..places import FileForm, Places
from ..sources import TRAIN, Source, part_named
from . import read_sources
from .rows import Reader

_ENOUGH_TO_JUDGE = 10_000_000


@dataclass
class Table:
    names: list[str]
    columns: dict[str, Cells]
    """All but the columns that were skipped unread."""
    places: Places
    given: np.ndarray | None = None
    """Each row's part of the split, where the files' or folders' names say it."""
    form: FileForm = field(default_factory=FileForm)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.places)

    def leave_out(self, unwanted: np.ndarray, reason: str) -> None:
        if count := int(np.count_nonzero(unwanted)):
            kept = np.flatnonzero(~unwanted)
            self.columns = {name: cells[kept] for name, cells in self.columns.items()}
            self.places = self.places[kept]
            self.given = None if self.given is None else self.given[kept]
            self.left_out[reason] = self.left_out.get(reason, 0) + count


def read_table(sources: list[Source], reader: Reader, skip: Collection[str] = ()) -> Table:
    parts: dict[str, list[Cells]] = {}
    names: list[str] = []
    lines, files, cells, shown = [], [], 0, 0.0
    sizes = np.array([max(source.size, 1) for source in sources])
    shares = sizes / sizes.sum()
    starts = shares.cumsum() - shares
    with progress("Reading", 100, "%") as advance:
        for index, chunk in read_sources(sources, reader):
            names = chunk.columns.tolist()
            cells += chunk.size
            read = starts[index] + reader.progress * shares[index]
            # Counting to the limit would fill the memory, so judge by the share that is read.
            expected = int(cells / read) if read and cells > _ENOUGH_TO_JUDGE else cells
            fix = "Take a sample of its rows."
            limits.check(expected, limits.TRAINING_CELLS, "The table", "cells", fix)
            skipped = {find_name(name, names) for name in skip}
            for name, series in chunk.items():
                if name not in skipped:
                    parts.setdefault(str(name), []).append(cells_of(series))
            lines.append(chunk.index.to_numpy(np.int64))
            files.append(np.full(len(chunk), index, np.int32))
            advance(int(100 * read) - shown)
            shown = int(100 * read)
    file_names = [source.name for source in sources]
    places = Places(file_names, np.concatenate(files), np.concatenate(lines), reader.unit)
    columns = {name: _joined(parts.pop(name)) for name in list(parts)}
    given = np.array([_part_of(name) for name in file_names], np.int8)
    return Table(
        names,
        columns,
        places,
        given[places.files] if given.min() == TRAIN < given.max() else None,
        FileForm(**reader.found),
        reader.notes,
    )


def _part_of(file: str) -> int:
    """As in `train.csv` and `test/part-0.parquet`."""
    return next((part for part in map(part_named, reversed(file.split("/"))) if part >= 0), -1)


def _joined(parts: list[Cells]) -> Cells:
    parts = [part for part in parts if len(part)] or parts[:1]
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    kinds = {"M" if array.dtype.kind == "M" else "number" for array in arrays}
    if len(kinds) == 1:
        converted = [_as_array(part) if kinds == {"number"} else part for part in parts]
        if all(isinstance(part, np.ndarray) for part in converted):
            return np.concatenate([np.asarray(part) for part in converted])
    if len(parts) == 1:
        return parts[0]
    index: dict[object, int] = {}
    codes = [
        coded.spread([index.setdefault(value, len(index)) for value in coded.values], np.int32)
        for coded in map(as_coded, parts)
    ]
    return Coded(np.concatenate(codes), list(index))


def _as_array(part: Cells) -> Cells:
    """Numbers for a stretch that was read as text, in a column that is elsewhere plain numbers."""
    if isinstance(part, np.ndarray):
        return part
    numbers = []
    for value in part.values:
        try:
            numbers.append(float(value))
        except (TypeError, ValueError, OverflowError):
            if read_number(value) is not BLANK:
                return part
            numbers.append(np.nan)
    return (
        part if any(abs(each) >= EXACT_BELOW for each in numbers) else part.spread(numbers, float)
    )
