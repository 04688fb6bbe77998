"""Arrays that needn't fit in memory: written a few rows at a time, and mapped from disk."""

import mmap
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy

_SMALL_BYTES = 64 << 20
_CACHED_ROWS = 1 << 15


def take(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Copy rows out of an array, without leaving a large mapped file's pages resident."""
    mapping: Any = array
    while isinstance(mapping, np.ndarray):
        mapping = mapping.base
    plain, is_column = np.asarray(array), array.ndim == 1
    # Windows has no `madvise`.
    if not hasattr(mapping, "madvise") or len(mapping) < _SMALL_BYTES * (1 + is_column):
        return plain.take(rows, axis=0)
    if is_column:
        taken = plain.take(rows)
        mapping.madvise(mmap.MADV_DONTNEED)
        return taken
    taken = np.empty((len(rows), *array.shape[1:]), array.dtype)
    order = np.argsort(rows)
    rows_per_window = max(1, _SMALL_BYTES // plain[0].nbytes)
    windows = np.flatnonzero(np.diff(rows[order] // rows_per_window)) + 1
    for places in np.split(order, windows):
        taken[places] = plain[rows[places]]
        mapping.madvise(mmap.MADV_DONTNEED)
    return taken


def blocks(count: int, most: int = _CACHED_ROWS) -> Iterator[slice]:
    """Slices over which a formula's intermediate arrays stay in the processor's cache."""
    size = min(most, _CACHED_ROWS)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))), copy=False)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it."""
    starts = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def count_distinct(values: np.ndarray) -> int:
    return int(np.count_nonzero(run_starts(np.sort(values))))


def ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place among the distinct ones, in half the memory that `np.unique` takes."""
    order = np.argsort(values)
    ordered = np.cumsum(run_starts(values[order]), dtype=np.int32) - 1
    places = np.empty(len(values), np.int32)
    places[order] = ordered
    return places


class RowWriter:
    """With `ragged`, chunks may differ in width, and are filled with 0s to the widest."""

    def __init__(self, path: Path, *, ragged: bool = False) -> None:
        self._file = path.open("wb")
        self._spool = tempfile.TemporaryFile(dir=path.parent) if ragged else None  # noqa: SIM115
        self._chunks = 0
        self._empty: np.ndarray | None = None
        self._rows = 0

    def __enter__(self) -> Self:
        return self

    def add(self, rows: np.ndarray) -> None:
        first = self._empty is None
        if self._empty is None or rows.shape[1:] > self._empty.shape[1:]:
            self._empty = rows[:0].copy()
        self._rows += len(rows)
        if self._spool:
            np.save(self._spool, rows)
            self._chunks += 1
            return
        if first:
            self._write_header(self._empty)
        self._file.write(np.ascontiguousarray(rows).data)

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with self._file, self._spool or self._file:
            if error is not None:
                return
            self._empty = np.empty(0) if self._empty is None else self._empty
            # The format leaves room in its header for the number of rows to grow.
            self._file.seek(0)
            self._write_header(self._empty)
            if self._spool:
                self._spool.seek(0)
                for _ in range(self._chunks):
                    rows = np.load(self._spool)
                    self._file.write(widen(rows, self._empty.shape[1]).data)

    def _write_header(self, empty: np.ndarray) -> None:
        header = npy.header_data_from_array_1_0(empty) | {"shape": (self._rows, *empty.shape[1:])}
        npy.write_array_header_1_0(self._file, header)


def widen(rows: np.ndarray, width: int) -> np.ndarray:
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])))


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
