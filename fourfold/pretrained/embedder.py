"""A pretrained encoder as it ships: an ONNX graph and a tokenizer, which give a cell its vector.

A vector is the same to the last bit in any batch and on any number of cores, so a cache changes
no answer.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import core_count
from ..core.sessions import open_session
from .pieces import Piece, TextCutter, resized
from .store import VectorStore, open_store

GRAPH, TOKENIZER = "encoder.onnx", "tokenizer.json"
# A batch's states then stay in the CPU's cache.
_BATCH_TOKENS = 256


@dataclass(frozen=True)
class About:
    kind: str  # the type of column that it reads
    name: str
    licence: str | None
    size: int  # the most tokens in a piece, or a picture's side
    width: int  # of a vector
    precision: str  # int8, float32, or "as exported"
    files: dict[str, str]  # the SHA-256 of each
    fine_tuned: bool = False

    def in_words(self) -> str:
        state = "fine-tuned" if self.fine_tuned else "frozen"
        return (
            f"The {self.kind}s are read by the pretrained encoder {self.name} ({state}, "
            f"{self.precision}, licence {self.licence or 'unknown'})."
        )


class Runner:
    """The graph alone, which is all that a Dask worker needs."""

    def __init__(self, graph: bytes, about: About, threads: int = 1) -> None:
        self._session, self._about = open_session(graph, threads), about

    def __call__(self, batch: Sequence[Piece]) -> np.ndarray:
        if self._about.kind == "image":
            side = self._about.size
            batch = [np.broadcast_to(resized(each, side, side), (side, side, 3)) for each in batch]
        return self._session.run(None, {self._about.kind: np.stack(batch)})[0]


class Embedder:
    """`read` gives one of its files, when that is first needed. Threads may share one."""

    def __init__(self, about: About, read: Callable[[str], bytes]) -> None:
        self.about, self.read = about, read

    @cached_property
    def runner(self) -> Runner:
        return Runner(self.read(GRAPH), self.about)

    @cached_property
    def _lone_runner(self) -> Runner:
        """Shares one batch between two cores. Sums of floats would depend on how it is shared."""
        if self.about.precision != "int8" or core_count() == 1:
            return self.runner
        return Runner(self.read(GRAPH), self.about, threads=2)

    @cached_property
    def cut(self) -> Callable[[Any], list[Piece]]:
        """A cell's pieces. A blank has none."""
        if self.about.kind == "text":
            return TextCutter(self.read(TOKENIZER), self.about.size)
        return lambda pixels: [] if pixels is None else [pixels]

    def load(self) -> None:
        """Read and check the files now."""
        for name in self.about.files.keys() - {GRAPH, TOKENIZER}:
            self.read(name)
        _ = self.runner, self._lone_runner, self.cut

    def store(self) -> VectorStore:
        return open_store(self.about.files[GRAPH])

    def __call__(self, cells: Sequence[Any]) -> np.ndarray:
        """(cells, width), each of length 1, or zeros for a blank."""
        cut = [self.cut(cell) for cell in cells]
        pieces = [piece for each in cut for piece in each]
        keys = [key_of(piece) for piece in pieces]
        with self.store() as store:
            found = store.get(keys)
            batches = list(
                self.batches({k: p for k, p in zip(keys, pieces, strict=True) if k not in found})
            )
            for batch, vectors in zip(batches, self._run(batches), strict=True):
                found |= zip(batch, vectors, strict=True)
                store.put(batch, vectors)
        sums = np.zeros((len(cells), self.about.width), np.float32)
        owners = (row for row, each in enumerate(cut) for _ in each)
        for row, key in zip(owners, keys, strict=True):
            sums[row] += found[key]
        return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), np.float32(1e-30))

    def batches(self, pieces: dict[bytes, Piece]) -> Iterator[dict[bytes, Piece]]:
        """Only texts of the very same length share a batch, so nothing is padded."""
        by_length = defaultdict(list)
        for key, piece in pieces.items():
            by_length[len(piece)].append(key)
        # A graph that someone else wrote may mix its rows, as ONNX Runtime's int8 does.
        can_share = self.about.kind == "text" and self.about.precision != "as exported"
        for length, keys in sorted(by_length.items(), reverse=True):
            size = max(1, _BATCH_TOKENS // length) if can_share else 1
            for start in range(0, len(keys), size):
                yield {key: pieces[key] for key in keys[start : start + size]}

    def _run(self, batches: list[dict[bytes, Piece]]) -> Iterator[np.ndarray]:
        inputs = [list(batch.values()) for batch in batches]
        if len(inputs) < 2:
            yield from (self._lone_runner(each) for each in inputs)
            return
        with ThreadPoolExecutor(core_count()) as pool:
            yield from pool.map(self.runner, inputs)


def key_of(piece: Piece) -> bytes:
    content = hashlib.sha256(repr(piece.shape).encode())
    content.update(np.ascontiguousarray(piece).data)
    return content.digest()[:16]
