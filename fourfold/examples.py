"""Encoded rows, in memory or mapped from disk."""

import mmap
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Inputs = dict[str, np.ndarray]

_SMALL_BYTES = 64 << 20


def take(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Copy rows out of an array, without leaving a large mapped file's pages resident."""
    mapping = array.base
    plain = np.asarray(array)
    if not isinstance(mapping, mmap.mmap) or array.nbytes < _SMALL_BYTES:
        return plain.take(rows, axis=0)
    taken = np.empty((len(rows), *array.shape[1:]), array.dtype)
    order = np.argsort(rows)
    rows_per_window = max(1, _SMALL_BYTES // plain[0].nbytes)
    windows = np.flatnonzero(np.diff(rows[order] // rows_per_window)) + 1
    for places in np.split(order, windows):
        taken[places] = plain[rows[places]]
        if hasattr(mapping, "madvise"):  # Windows has none
            mapping.madvise(mmap.MADV_DONTNEED)
    return taken


@dataclass(frozen=True)
class Examples:
    """`inputs` as `Layout` describes them. `targets` are int32 classes or scaled float32 values."""

    inputs: Inputs
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> "Examples":
        inputs = {name: take(array, rows) for name, array in self.inputs.items()}
        return Examples(inputs, take(self.targets, rows))

    @classmethod
    def open(cls, folder: Path) -> "Examples":
        """Map a folder that holds `targets.npy` and an `.npy` file for each input."""
        arrays = {path.stem: np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))}
        targets = np.array(arrays.pop("targets"))
        return cls(arrays, targets)
