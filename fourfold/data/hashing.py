"""Hashes that are the same on every run and machine, whatever the order of rows and columns."""

from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from .cells import Cells, fold, fold_letters

if TYPE_CHECKING:
    from .dataset import Raw

_NOISE_BITS = np.uint64(10)


def mix(values: np.ndarray) -> np.ndarray:
    """Scatter uint64 values, by the SplitMix64 finaliser."""
    mixed = values ^ (values >> np.uint64(30))
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def digest(content: bytes | str) -> int:
    if isinstance(content, str):
        content = content.encode(errors="replace")
    return int.from_bytes(blake2b(content, digest_size=8).digest())


def cell_hashes(cells: Cells) -> np.ndarray:
    if not isinstance(cells, np.ndarray):
        texts = (fold_letters(value or "").encode(errors="replace") for value in cells.values)
        return cells.spread([digest(text.translate(None, b" \t\r\n")) for text in texts], np.uint64)
    numbers = cells + 0.0  # a copy, with -0 as 0
    numbers[np.isnan(numbers)] = np.nan
    # Parsers round a long decimal's last bits differently.
    bits = numbers.view(np.uint64)
    bits += np.uint64(1) << (_NOISE_BITS - np.uint64(1))
    bits >>= _NOISE_BITS
    return bits


def column_hashes(columns: dict[str, Cells]) -> np.ndarray:
    count = len(next(iter(columns.values())))
    total = np.zeros(count, np.uint64)
    for name, cells in columns.items():
        salt, hashes = np.uint64(digest(fold(name))), cell_hashes(cells)
        for start in range(0, count, 1 << 15):  # small enough to stay in the CPU's cache
            rows = slice(start, start + (1 << 15))
            total[rows] += mix(hashes[rows] ^ salt)
    return total


def row_hashes(raw: "Raw") -> np.ndarray:
    """A uint64 for each row's inputs."""
    if isinstance(raw, np.ndarray):
        return np.array([digest(image.tobytes()) for image in raw], np.uint64)
    from .frames import from_raw

    return column_hashes(from_raw(raw))
