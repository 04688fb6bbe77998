"""More texts than memory holds, as a sequence that reads them from a file."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from threading import Lock
from typing import IO, Any

import numpy as np

_TEXTS_AT_ONCE = 1024
_MOST_HELD_TEXTS, _MOST_HELD_BYTES = 100_000, 16 << 20
_ERRORS = "surrogatepass"  # JSON can hold half of a pair


class SharedFile:
    """An open file for several threads, which closes with its last user."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock, self.fileno = file, Lock(), file.fileno
        weakref.finalize(self, file.close)

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def append(self, content: Any, alignment: int = 1) -> int:
        """Where it starts."""
        with self._lock:
            start = self._file.seek(-(-self._file.seek(0, 2) // alignment) * alignment)
            self._file.write(content)
            self._file.flush()
            return start


@dataclass(frozen=True, eq=False)
class Texts(Sequence[str]):
    file: SharedFile
    starts: np.ndarray
    sizes: np.ndarray  # in bytes

    @classmethod
    def write(cls, file: SharedFile, texts: Iterable[str]) -> Texts:
        """Nothing else may append to `file` meanwhile."""
        start, sizes, rest = file.append(b""), [np.empty(0, np.uint32)], iter(texts)
        while encoded := [text.encode(errors=_ERRORS) for text in islice(rest, _TEXTS_AT_ONCE)]:
            sizes.append(np.fromiter(map(len, encoded), np.uint32, len(encoded)))
            file.append(b"".join(encoded))
        return cls.in_a_row(file, np.concatenate(sizes), start)

    @classmethod
    def in_a_row(cls, file: SharedFile, sizes: np.ndarray, start: int = 0) -> Texts:
        starts = np.cumsum(sizes, dtype=np.int64)
        starts -= sizes
        starts += start
        return cls(file, starts, sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, places: Any) -> Any:
        """One text, or those at a slice or an array of places: as a list, if they are few."""
        starts, sizes = self.starts[places], self.sizes[places]
        if not starts.ndim:
            return self.file.read(int(starts), int(sizes)).decode(errors=_ERRORS)
        some = Texts(self.file, starts, sizes)
        return some if are_many(len(sizes), int(sizes.sum())) else list(some)

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), _TEXTS_AT_ONCE):
            block = slice(first, first + _TEXTS_AT_ONCE)
            starts, sizes = self.starts[block], self.sizes[block]
            low, high = int(starts.min()), int((starts + sizes).max())
            spans = zip((starts - low).tolist(), sizes.tolist(), strict=True)
            if high - low <= min(4 * int(sizes.sum()), _MOST_HELD_BYTES):
                content = self.file.read(low, high - low)
                yield from [content[at : at + size].decode(errors=_ERRORS) for at, size in spans]
            else:
                yield from (self.file.read(low + at, n).decode(errors=_ERRORS) for at, n in spans)


def are_many(count: int, size: int) -> bool:
    """Whether so many texts, of this size in all, belong in a file."""
    return count > _MOST_HELD_TEXTS or size > _MOST_HELD_BYTES
