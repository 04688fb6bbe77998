"""Hashes that are the same on every run and machine."""

from hashlib import blake2b

import numpy as np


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
