"""Whether new inputs still look like the training rows.

Each column gives one or more measures, such as its value or a text's length. A measure is counted
into bins that were set on the training rows, and the two sets of counts are compared.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .data.dataset import Dataset, Raw
from .data.texts import tokenize
from .files import read_json, write_json

# An alarm needs a shift that is both large (a population stability index of at least this)
LEAST_SHIFT = 0.1
# and beyond chance: at most about this share of files from the training distribution raise one.
FALSE_ALARMS = 0.001

_PROFILED_ROWS = {"table": 100_000, "text": 4_000, "image": 1_000}
_PROFILED_CELLS = 10_000_000
_MOST_CATEGORIES = 30
_COMMON_WORDS = 200
_MOST_TEXTS_A_CHUNK = 2_000


@dataclass(frozen=True)
class Bins:
    """Numbers fall between `edges`, and categories on `values` or after them. Blanks come last."""

    column: str
    measure: str
    edges: list[float] | None
    values: list[str] | None

    @classmethod
    def fit(cls, column: str, measure: str, measured: pd.Series) -> "Bins":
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

    types: dict[str, str]
    common_words: dict[str, list[str]]
    bins: list[Bins]
    counts: list[list[int]]

    @classmethod
    def fit(cls, dataset: Dataset, rows: np.ndarray) -> "Reference":
        schema = dataset.schema
        most = min(_PROFILED_ROWS[schema.kind], _PROFILED_CELLS // max(len(schema.columns), 1))
        rows = np.random.default_rng(0).permutation(rows)[:most]
        types = {column.name: column.type for column in schema.columns}
        texts = [name for name, kind in types.items() if kind == "text"]
        words = {}
        if texts:
            # The words come from rows set aside, or the counted rows would look too ordinary.
            aside = min(len(rows) // 2, _MOST_TEXTS_A_CHUNK)
            sample, rows = pd.DataFrame(dataset.raw(rows[:aside])), rows[aside:]
            words = {name: _common_words(pd.Series(sample[name])) for name in texts}
        measured = list(_measures(dataset.raw(rows), types, words))
        bins = [Bins.fit(*each) for each in measured]
        counts = [each.count(found[2]).tolist() for each, found in zip(bins, measured, strict=True)]
        return cls(types, words, bins, counts)

    @classmethod
    def load(cls, path: Path) -> "Reference":
        stored: dict[str, Any] = read_json(path)
        stored["bins"] = [Bins(**entry) for entry in stored["bins"]]
        return cls(**stored)

    def save(self, path: Path) -> None:
        write_json(path, asdict(self), indent=None)


class Watch:
    """Counts a file's rows as they stream past."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._counts = [np.zeros(len(counts), np.int64) for counts in reference.counts]

    def observe(self, raw: Raw) -> None:
        reference = self._reference
        measured = _measures(raw, reference.types, reference.common_words)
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
    raw: Raw, types: dict[str, str], common_words: dict[str, list[str]]
) -> Iterator[tuple[str, str, pd.Series]]:
    if isinstance(raw, np.ndarray):
        measured = np.array([_image_measures(image) for image in raw]).reshape(-1, 4)
        for place, name in enumerate(("brightness", "contrast", "colourfulness", "sharpness")):
            yield "image", name, pd.Series(measured[:, place])
        return
    for name, kind in types.items():
        values = pd.Series(raw[name])
        if kind == "text":
            texts = values.fillna("").iloc[:: 1 + len(values) // _MOST_TEXTS_A_CHUNK]
            common, words = set(common_words[name]), [tokenize(text) for text in texts]
            shares = [sum(map(common.__contains__, each)) / (len(each) or 1) for each in words]
            yield name, "words in a text", pd.Series(map(len, words), dtype=float)
            yield name, "share of common words", pd.Series(shares, dtype=float)
        elif kind == "date":  # new rows have new dates as a matter of course
            yield name, "blanks", values.notna().map({True: "a date", False: None})
        else:
            yield name, "value", values.astype(float if kind == "number" else object)


def _image_measures(image: np.ndarray) -> tuple[float, ...]:
    pixels = image.astype(np.float32)
    colour = np.ptp(pixels, axis=2).mean()
    steps = np.abs(np.diff(pixels, axis=0)).sum() + np.abs(np.diff(pixels, axis=1)).sum()
    return tuple(map(float, (pixels.mean(), pixels.std(), colour, steps / pixels.size)))


def _common_words(texts: pd.Series) -> list[str]:
    counts = Counter(word for text in texts.dropna() for word in dict.fromkeys(tokenize(text)))
    return [word for word, found in counts.most_common(_COMMON_WORDS) if found > 1]
