"""Whether new inputs still look like the training rows.

Each column gives one or more measures, such as its value or a text's length. A measure is counted
into bins that were set on the training rows, and the two sets of counts are compared.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.disk import read_json, write_json
from ..data.dataset import Dataset
from ..data.rows import Rows, take_cells
from ..features.feature import Feature
from ..files.cells import Coded

# An alarm needs a shift that is both large (a population stability index of at least this)
LEAST_SHIFT = 0.1
# and beyond chance: at most about this share of files from the training distribution raise one.
FALSE_ALARMS = 0.001

_PROFILED_CELLS = 10_000_000
_MOST_CATEGORIES = 30


@dataclass(frozen=True)
class Bins:
    """Numbers fall between `edges`, and categories on `values` or after them. Blanks come last."""

    column: str
    measure: str
    edges: list[float] | None
    values: list[str] | None

    @classmethod
    def fit(cls, column: str, measure: str, measured: pd.Series) -> Bins:
        known = measured.dropna()
        if measured.dtype.kind == "f":
            tenths = np.arange(1, 10) / 10
            edges = np.quantile(known, tenths, method="lower") if len(known) else np.empty(0)
            # A value that many rows share, such as 0, gets a bin of its own.
            edges, repeats = np.unique(edges, return_counts=True)
            edges = np.union1d(edges, np.nextafter(edges[repeats > 1], -np.inf))
            return cls(column, measure, edges.tolist(), None)
        counts = known.astype(str).value_counts().sort_index().sort_values(kind="stable")
        common = [str(name) for name, rows in counts.items() if rows >= max(5, len(known) / 200)]
        return cls(column, measure, None, common[::-1][:_MOST_CATEGORIES])

    @property
    def names(self) -> list[str]:
        if self.edges is None:
            return [*(self.values or []), "other values", "blank"]
        ends = [f"{edge:.6g}" for edge in self.edges]
        if not ends:
            return ["any number", "blank"]
        between = [low if low == high else f"{low} to {high}" for low, high in pairwise(ends)]
        first = "under" if ends[1:2] == ends[:1] else "up to"
        return [f"{first} {ends[0]}", *between, f"over {ends[-1]}", "blank"]

    def count(self, measured: pd.Series) -> np.ndarray:
        known = measured.dropna()
        if self.edges is not None:
            size, places = len(self.edges), np.searchsorted(self.edges, known.to_numpy(float))
        else:
            size = len(self.values or [])
            places = pd.Index(self.values).get_indexer(pd.Index(known.astype(str))) % (size + 1)
        return np.append(np.bincount(places, minlength=size + 1), len(measured) - len(known))


@dataclass(frozen=True)
class Shift:
    column: str
    measure: str
    size: float  # the population stability index
    drifted: bool
    change: str  # the bin that moved most, in words


@dataclass(frozen=True)
class Reference:
    """The training rows' distribution."""

    common_words: dict[str, list[str]]
    bins: list[Bins]
    counts: list[list[int]]

    @classmethod
    def fit(cls, dataset: Dataset, rows: np.ndarray) -> Reference:
        rows, columns = np.random.default_rng(0).permutation(rows), dataset.read()
        words, measured = {}, []
        for feature in dataset.features:
            own = rows[: min(feature.sample_rows, _PROFILED_CELLS // len(dataset.columns))]
            # What is usual comes from rows set aside, or the counted ones would look too ordinary.
            aside, rest = np.split(own, [len(own) // 2])
            if (usual := feature.usual_words(take_cells(columns[feature.name], aside))) is not None:
                words[feature.name], own = usual, rest
            cells = Rows({feature.name: take_cells(columns[feature.name], own)})
            measured += _measures([feature], cells, words)
        bins = [Bins.fit(*each) for each in measured]
        counts = [each.count(found[2]).tolist() for each, found in zip(bins, measured, strict=True)]
        return cls(words, bins, counts)

    @classmethod
    def load(cls, path: Path) -> Reference:
        stored: dict[str, Any] = read_json(path)
        return cls(stored["common_words"], [Bins(**b) for b in stored["bins"]], stored["counts"])

    def save(self, path: Path) -> None:
        write_json(path, asdict(self), indent=None)


class Watch:
    """Counts a file's rows as they stream past."""

    def __init__(self, reference: Reference, features: list[Feature]) -> None:
        self._reference, self._features = reference, features
        self._counts = [np.zeros(len(counts), np.int64) for counts in reference.counts]

    def observe(self, rows: Rows) -> None:
        reference = self._reference
        measured = _measures(self._features, rows, reference.common_words)
        for counts, bins, (*_, values) in zip(self._counts, reference.bins, measured, strict=True):
            counts += bins.count(values)

    def shifts(self) -> list[Shift]:
        """Those that drifted, then the others, each from the largest down."""
        reference = self._reference
        found = [
            _shift(bins, np.array(before), after, tests=len(reference.bins))
            for bins, before, after in zip(
                reference.bins, reference.counts, self._counts, strict=True
            )
            if after.any()
        ]
        return sorted(found, key=lambda shift: (not shift.drifted, -shift.size))


def _shift(bins: Bins, before: np.ndarray, after: np.ndarray, tests: int) -> Shift:
    table = np.stack([before, after])
    used = table.any(axis=0)
    shares = table / table.sum(axis=1, keepdims=True)
    smoothed = (shares + 1e-4)[:, used]
    size = float((smoothed[1] - smoothed[0]) @ np.log(smoothed[1] / smoothed[0]))

    # The G-test, against Laurent and Massart's bound on the chi-squared tail.
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = 2 * table[table > 0] @ np.log(table[table > 0] / expected[table > 0])
    freedom, rarity = used.sum() - 1, math.log(tests / FALSE_ALARMS)
    beyond_chance = statistic > freedom + 2 * math.sqrt(freedom * rarity) + 2 * rarity

    moved = np.abs(shares[1] - shares[0]).argmax()
    change = f"{bins.names[moved]}: {shares[0, moved]:.0%} in training, {shares[1, moved]:.0%} now"
    drifted = bool(beyond_chance and size >= LEAST_SHIFT)
    return Shift(bins.column, bins.measure, round(size, 4), drifted, change)


def _measures(
    features: list[Feature], rows: Rows, usual: dict[str, list[str]]
) -> Iterator[tuple[str, str, pd.Series]]:
    for feature in features:
        for name, cells in feature.measures(
            rows[feature.name], usual.get(feature.name, [])
        ).items():
            values = cells.spread(cells.values, object) if isinstance(cells, Coded) else cells
            yield feature.name, name, pd.Series(values, dtype=values.dtype)
