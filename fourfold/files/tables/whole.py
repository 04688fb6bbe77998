"""A whole table for training, a column at a time: numbers as arrays, and all else coded."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...core.arrays import narrow
from ...core.console import progress
from ...core.threads import in_order, suits_threads
from .. import limits
from ..cells import Cells
from ..frames import cells_of
from ..places import FileForm, Places
from ..shelf import Columns, Shelf
from ..sources import TRAIN, Source, part_named
from . import read_sources
from .joining import Stretches
from .rows import Reader

_ENOUGH_TO_JUDGE = 10_000_000


@dataclass
class Table:
    places: Places
    shelf: Shelf
    given: np.ndarray | None = None
    """Each row's part of the split, where the files' or folders' names say it."""
    form: FileForm = field(default_factory=FileForm)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)
    columns: Columns = field(default_factory=Columns)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def put(self, name: str, cells: Cells) -> None:
        self.columns.held[name] = self.shelf.put(cells)

    def __len__(self) -> int:
        return len(self.places)

    def leave_out(self, unwanted: np.ndarray, reason: str) -> None:
        if count := int(np.count_nonzero(unwanted)):
            kept = np.flatnonzero(~unwanted)
            self.shelf = Shelf(self.shelf.folder)
            for name in self.names:
                self.put(name, self.columns[name][kept])
            self.places = self.places[kept]
            self.given = None if self.given is None else self.given[kept]
            self.left_out[reason] = self.left_out.get(reason, 0) + count


def read_table(sources: list[Source], reader: Reader, scratch: Path | None = None) -> Table:
    """What doesn't fit in memory goes to nameless files in the folder `scratch`."""
    parts: dict[str, Stretches] = {}
    shelf = Shelf(scratch)
    lines, files, cells, shown = [], [], 0, 0.0
    sizes = np.array([max(source.size, 1) for source in sources])
    shares = sizes / sizes.sum()
    starts = shares.cumsum() - shares
    with progress("Reading", 100, "%") as advance:
        for index, chunk in read_sources(sources, reader):
            cells += chunk.size
            read = starts[index] + reader.progress * shares[index]
            # Counting to the limit would fill the memory, so judge by the share that is read.
            expected = int(cells / read) if read and cells > _ENOUGH_TO_JUDGE else cells
            fix = "Take a sample of its rows."
            limits.check(expected, limits.TRAINING_CELLS, "The table", "cells", fix)
            for name, series in chunk.items():
                if name not in parts:
                    parts[str(name)] = Stretches(shelf)
                parts[str(name)].add(cells_of(series))
            lines.append(narrow(chunk.index.to_numpy(np.int64)))
            files.append(np.full(len(chunk), index, np.min_scalar_type(len(sources))))
            advance(int(100 * read) - shown)
            shown = int(100 * read)
    file_names = [source.name for source in sources]
    places = Places(file_names, np.concatenate(files), np.concatenate(lines), reader.unit)
    named = np.array([_part_of(name) for name in file_names], np.int8)
    given = named[places.files] if named.min() == TRAIN < named.max() else None
    table = Table(places, Shelf(scratch), given, FileForm(**reader.found), reader.notes)
    del lines, files
    names, threaded = list(parts), suits_threads(len(table))
    columns = in_order(lambda name: parts.pop(name).joined(table.shelf), names, threaded=threaded)
    for name in names:
        table.put(name, next(columns))
    return table


def _part_of(file: str) -> int:
    """As in `train.csv` and `test/part-0.parquet`."""
    return next((part for part in map(part_named, reversed(file.split("/"))) if part >= 0), -1)
