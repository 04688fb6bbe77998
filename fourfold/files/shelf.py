"""Columns that are put aside: in memory while there is room, and otherwise in a nameless file."""

import mmap
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from .cells import Cells, Coded
from .texts import SharedFile, Texts

ROOM_BYTES = 192 << 20
_OBJECT_BYTES = 64

Held = Callable[[], Cells]


class Shelf:
    """What comes from the file takes up memory only for as long as the caller keeps it."""

    def __init__(self, folder: Path | None = None) -> None:
        """The system's own temporary folder, which None stands for, may itself be memory."""
        self.folder, self._room, self._writing_texts = folder, ROOM_BYTES, Lock()

    @cached_property
    def _file(self) -> SharedFile:
        return self._new_file()

    @cached_property
    def _text_file(self) -> SharedFile:
        return self._new_file()

    def _new_file(self) -> SharedFile:
        return SharedFile(tempfile.TemporaryFile(dir=self.folder))

    def put(self, cells: Cells) -> Held:
        if not isinstance(cells, Coded):
            return self._put_array(cells)
        codes, values = self._put_array(cells.codes), self._put_values(cells.values)
        return lambda: Coded(codes(), values())

    def write_texts(self, texts: Iterable[str]) -> Texts:
        with self._writing_texts:
            return Texts.write(self._text_file, texts)

    def _takes(self, size: int) -> bool:
        """One long column would take the room of many short ones, and save little."""
        if fits := size <= min(self._room, ROOM_BYTES // 8):
            self._room -= size
        return fits or not size

    def _put_array(self, array: np.ndarray) -> Callable[[], np.ndarray]:
        if isinstance(array, np.memmap) or self._takes(array.nbytes):
            return lambda: array
        file, content = self._file, np.ascontiguousarray(array).view(np.uint8)
        start = file.append(content.data, mmap.ALLOCATIONGRANULARITY)
        return partial(_mapped, file, start, array.nbytes, array.shape, array.dtype)

    def _put_values(self, values: Sequence[Any]) -> Callable[[], Sequence[Any]]:
        if isinstance(values, Texts):
            file, starts, sizes = values.file, *map(self._put_array, (values.starts, values.sizes))
            return lambda: Texts(file, starts(), sizes())
        if self._takes(characters_in(values) + _OBJECT_BYTES * len(values)):
            return lambda: values
        file, size = self._file, len(content := pickle.dumps(values))
        start = file.append(content)
        return lambda: pickle.loads(file.read(start, size))


class Columns(Mapping[str, Cells]):
    """Each is fetched when it is asked for, so a loop over them holds one at a time."""

    def __init__(self, held: dict[str, Held] | None = None) -> None:
        self.held = held or {}

    def __getitem__(self, name: str) -> Cells:
        return self.held[name]()

    def __contains__(self, name: object) -> bool:
        return name in self.held

    def __iter__(self) -> Iterator[str]:
        return iter(self.held)

    def __len__(self) -> int:
        return len(self.held)


def characters_in(values: Sequence[Any]) -> int:
    """Judged from a sample."""
    step = len(values) // 200 + 1
    return step * sum(len(value) for value in values[::step] if isinstance(value, str))


def _mapped(file: SharedFile, start: int, size: int, shape: Any, dtype: Any) -> np.ndarray:
    mapping = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ, offset=start)
    return np.ndarray(shape, dtype, mapping)
