"""A data set's texts or images, as a pretrained encoder meets them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..features.feature import Feature
from ..files.cells import Coded
from ..pretrained.embedder import Embedder
from .dataset import Dataset
from .encoder import Encoder
from .examples import goals_of
from .rows import take_cells

_SAMPLED_CELLS, _COMPARED_ROWS, _COMPARED_SIDE = 16, 600, 16
# From so many training rows, a tower from scratch can hold its own.
_ROWS_FOR_A_TOWER = {"text": 5_000, "image": 10_000}
_PIXELS_SHARE = 1 / 3
_WORD, _WORD_BREAK = re.compile(r"[^\W\d_]{2}"), re.compile(r"[_./-]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Embeddable(Sequence[Any]):
    """The cells of all columns of one type, in some rows: the first column's, then the next's."""

    dataset: Dataset
    kind: str
    rows: np.ndarray

    @property
    def features(self) -> list[Feature]:
        learnt = self.dataset.learnt_columns
        return [
            f for f in self.dataset.features if f.column.type == self.kind and f.column in learnt
        ]

    def _of(self, feature: Feature, rows: np.ndarray) -> list[Any]:
        return feature.embeddable(take_cells(self.dataset.read()[feature.name], rows))

    def __len__(self) -> int:
        return len(self.features) * len(self.rows)

    def __getitem__(self, place: Any) -> Any:
        column, row = divmod(place, len(self.rows))
        return self._of(self.features[column], self.rows[row : row + 1])[0]

    def blocks(self) -> Iterator[list[Any]]:
        for feature in self.features:
            for start in range(0, len(self.rows), feature.chunk_rows):
                yield self._of(feature, self.rows[start : start + feature.chunk_rows])

    def __iter__(self) -> Iterator[Any]:
        return (cell for block in self.blocks() for cell in block)


def sample_cells(dataset: Dataset, kind: str, rows: np.ndarray) -> list[Any]:
    """A few, which new rows seldom displace."""
    lowest = rows[np.argsort(dataset.row_hashes[rows], kind="stable")]
    columns = len(Embeddable(dataset, kind, rows).features)
    return list(Embeddable(dataset, kind, lowest[: -(-_SAMPLED_CELLS // columns)]))


def class_names(encoder: Encoder) -> np.ndarray | None:
    """Where a lone text has a class, a vector for each class's name, as one more example of it.

    With ten examples of each intent, that is worth more than a point of accuracy.
    """
    [feature, *others], [target, *more] = encoder.features, encoder.targets
    if others or more or "text" not in encoder.embedders or target.asked_as != "classification":
        return None
    names = [_WORD_BREAK.sub(" ", str(label)).strip() for label in target.classes]
    if not all(_WORD.search(name) for name in names):
        return None
    return feature.arrays(Coded.of(names))["vectors"]


def tower_may_win(dataset: Dataset, rows: np.ndarray, embedder: Embedder) -> bool:
    """Whether a tower from scratch is worth training beside the encoder, on these rows.

    With few rows, it is only where bare pixels tell much of what the vectors do, as in handwriting.
    """
    if len(rows) >= _ROWS_FOR_A_TOWER[kind := embedder.about.kind]:
        return True
    if kind != "image":
        return False
    from ..pretrained.pieces import resized

    rows = np.sort(rows[:: len(rows) // _COMPARED_ROWS + 1])
    goals = goals_of(dataset.targets, [truth[rows] for truth in dataset.truths])
    side, vectors, pixels = _COMPARED_SIDE, [], []
    for block in Embeddable(dataset, kind, rows).blocks():
        vectors += list(embedder(block))
        for cell in block:
            small = np.zeros(1) if cell is None else resized(cell, side, side)
            pixels.append(np.broadcast_to(small, (side, side, 3)).ravel())

    def by_row(cells: list[np.ndarray]) -> np.ndarray:
        return np.hstack(np.split(np.array(cells, float), len(cells) // len(rows)))

    return _explained(by_row(pixels), goals) >= _PIXELS_SHARE * _explained(by_row(vectors), goals)


def _explained(inputs: np.ndarray, goals: np.ndarray) -> float:
    """The share of the goals' variance that kernel ridge regression explains in left-out rows."""
    products = (centred := inputs - inputs.mean(axis=0)) @ centred.T
    distances = np.diag(products) + np.diag(products)[:, None] - 2 * products
    values, axes = np.linalg.eigh(np.exp(-distances / max(distances.mean() / 2, 1e-12)))
    errors = []
    for penalty in (0.1, 1, 10):
        inverse = (axes / (values + penalty)) @ axes.T
        errors.append(np.square(inverse @ goals / np.diag(inverse)[:, None]).sum())
    return round(max(1 - min(errors) / max(np.square(goals).sum(), 1e-12), 0), 3)
