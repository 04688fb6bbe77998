"""Vectors kept on disk by the content that they came from: a SQLite file for each encoder."""

import hashlib
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from ..core.errors import FourfoldError

_FOLDER: ContextVar[Path | None] = ContextVar("vectors", default=None)
_KEYS_AT_ONCE = 500
_UNSAVED_SECONDS = 1.0  # the most work that a kill can lose
_BUSY_SECONDS = 120


@contextmanager
def vectors_kept_in(folder: Path | None) -> Iterator[None]:
    """Every encoder that is used in this block keeps its vectors there. Serving keeps none."""
    token = _FOLDER.set(folder)
    try:
        yield
    finally:
        _FOLDER.reset(token)


class VectorStore:
    """This one keeps nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def get(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        return {}

    def put(self, keys: Iterable[bytes], vectors: np.ndarray) -> None:
        pass


class _OnDisk(VectorStore):
    def __init__(self, path: Path) -> None:
        self._path, self._unsaved, self._saved_at = path, [], time.monotonic()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self._file = sqlite3.connect(path, timeout=_BUSY_SECONDS)
            self._file.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")

    def __exit__(self, *_: object) -> None:
        try:
            self._save()
        finally:
            self._file.close()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        found = {}
        with self._explained():
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                query = (
                    f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(some))})"
                )
                found |= {k: np.frombuffer(v, "<f4") for k, v in self._file.execute(query, some)}
        return found

    def put(self, keys: Iterable[bytes], vectors: np.ndarray) -> None:
        self._unsaved += zip(keys, map(bytes, vectors.astype("<f4")), strict=True)
        if time.monotonic() - self._saved_at > _UNSAVED_SECONDS:
            self._save()

    def _save(self) -> None:
        unsaved, self._unsaved, self._saved_at = self._unsaved, [], time.monotonic()
        if unsaved:
            with self._explained(), self._file:
                self._file.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", unsaved)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise FourfoldError(
                f"The cache of vectors at {self._path} can't be used: {error}. Make sure that the "
                "disk has room, or delete the file, and the rows will be embedded again."
            ) from None


def open_store(graph_digest: str) -> VectorStore:
    if (folder := _FOLDER.get()) is None:
        return VectorStore()
    name = hashlib.sha256(f"{graph_digest} {_versions()}".encode()).hexdigest()[:16]
    return _OnDisk(folder / f"{name}.sqlite")


@cache
def _versions() -> str:
    """Of the libraries that stand between a piece and its vector."""
    from importlib.metadata import version

    return f"{version('onnxruntime')} {version('pillow')}"
