"""A column's vectors from a pretrained encoder, centred and scaled as the training rows were."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..pretrained.embedder import Embedder

_SAMPLED_CELLS = 512


def sampling_step(rows: int) -> int:
    return rows // _SAMPLED_CELLS + 1


def fit_vectors(embedder: Embedder, cells: Sequence[Any]) -> dict[str, Any]:
    """One scale for all of a vector's values, so that the encoder's distances hold."""
    vectors = embedder(cells).astype(np.float64)
    filled = vectors[vectors.any(axis=1)] if vectors.any() else vectors
    spread = float(np.sqrt(filled.var(axis=0).sum()))
    return {"centre": filled.mean(axis=0).round(5).tolist(), "spread": round(spread, 5) or 1.0}


class Frozen:
    def __init__(self, state: dict[str, Any]) -> None:
        self._centre, self._spread = np.array(state["centre"], np.float32), state["spread"]
        self.sizes = {"vectors": len(self._centre)}

    def __call__(self, embedder: Embedder | None, cells: Sequence[Any]) -> np.ndarray:
        """Rows of a length near 1. A blank is all zeros, as the mean of the rows is."""
        assert embedder
        vectors = embedder(cells)
        return (vectors - self._centre) / self._spread * vectors.any(axis=1, keepdims=True)
