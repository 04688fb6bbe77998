"""Encoded rows as sparse matrices, for linear models."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from ..core.arrays import take

_ROWS_AT_ONCE = 4096


def presence(ids: np.ndarray, size: int, rows: np.ndarray | None = None) -> Any:
    """A row of ones for each row of ids, in which 0 is padding."""
    rows = np.arange(len(ids)) if rows is None else rows
    found, counts = [], [[0]]
    for block in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
        taken = take(ids, block)
        found.append(taken[taken > 0])
        counts.append(np.count_nonzero(taken, axis=1))
    indices, starts = np.concatenate(found), np.concatenate(counts).cumsum().astype(np.int32)
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, starts), (len(rows), size))


class TfIdf:
    """Weighs the n-grams that `fewest` texts have by their rarity, in rows of length 1."""

    def __init__(self, parts: Iterable[Any], fewest: int = 1) -> None:
        texts, rows = np.zeros(1, int), 0
        for present in parts:
            texts = texts + np.bincount(present.indices, minlength=present.shape[1])
            rows += present.shape[0]
        self.kept = np.flatnonzero(texts >= min(fewest, texts.max()))
        self.rarity = 1 + np.log((1 + rows) / (1 + texts[self.kept]))

    def __call__(self, present: Any) -> Any:
        matrix = present[:, self.kept]
        lengths = np.sqrt(np.maximum(matrix @ self.rarity**2, 1e-6))
        matrix.data = self.rarity[matrix.indices] / np.repeat(lengths, np.diff(matrix.indptr))
        return matrix


def side_by_side(blocks: list[Any]) -> Any:
    """Dense if all of them are."""
    if len(blocks) == 1:
        return blocks[0]
    if not any(map(sparse.issparse, blocks)):
        return np.hstack(blocks)
    return sparse.hstack([sparse.csr_array(block) for block in blocks], "csr", np.float64)


def stacked(parts: list[Any]) -> Any:
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)
