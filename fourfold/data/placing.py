"""Each row's anchor: the hash that decides its part of the split.

It comes from the file's columns as they are, and not from the inputs, so neither the family nor
`data.drop` moves a row. It comes from few of them, the key, so a new column moves none.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from ..core.arrays import blocks, count_distinct, ranks, run_starts
from ..core.errors import listing
from ..core.hashing import digest, mix
from ..features import feature_of
from ..features.column import Column, is_whole, sample_of
from ..files.cells import TRUTHS, Cells, Coded, as_text, find_name, fold
from ..files.npz import NpzImages
from ..files.places import Places
from ..files.sources import IMAGE_SUFFIXES
from .dataset import Dataset
from .guards import IDENTIFIES
from .loading import Loaded
from .rows import hashes_by_block
from .selection import Finding, Selection

# Short of all rows, so that neither some copies nor some new rows call for another column.
_TOLD_APART = 0.8
_CROWD = 8  # more rows than this with one key would make the parts lumpy
_SHORT_KEY = 16
_NEARLY_ALL = 0.9
_BY_NATURE = (
    "The inputs allow so few combinations that rows repeat by nature, so each row is split on "
    "its own."
)


@dataclass
class Anchors:
    places: np.ndarray
    key: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    are_cases: bool = False  # whether equal rows are different cases, and not copies
    identities: np.ndarray | None = None  # with groups, which only identical rows may join

    def for_split(self, dataset: Dataset) -> np.ndarray:
        if self.are_cases:
            return numbered(dataset.with_truths(self.places))
        return self.places if self.identities is None else self.identities


def anchor_rows(loaded: Loaded, chosen: Selection) -> Anchors | None:
    """None for a folder of images or texts, whose rows' own hashes do."""
    if loaded.arrays:
        return _array_anchors(loaded.arrays, loaded.table.places)
    if loaded.pictures is not None or loaded.table.form.file_per_text:
        return None
    return _TableAnchors(loaded, chosen).find()


def _array_anchors(arrays: NpzImages, places: Places) -> Anchors:
    rows = (row for chunk in arrays.chunks() for row in chunk)
    hashes = np.fromiter((digest(row.tobytes()) for row in rows), np.uint64)
    starts = np.cumsum([0, *(count for count, *_ in arrays.shapes.values())])
    hashes = hashes[starts[places.files] + places.lines - 1]
    patterns = count_distinct(hashes)
    are_cases = len(arrays.row_shape) == 1 and repeat_by_nature(len(hashes), patterns, [patterns])
    return Anchors(hashes, notes=[_BY_NATURE] * are_cases, are_cases=are_cases)


class _TableAnchors:
    def __init__(self, loaded: Loaded, chosen: Selection) -> None:
        self._loaded, self._chosen, self._rows = loaded, chosen, len(loaded.table)
        roles = [loaded.split_columns.get(role) for role in ("column", "group")]
        taken = {*loaded.data.targets, *roles}
        self._names = [name for name in loaded.table.names if name not in taken]

    def find(self) -> Anchors:
        anchors, is_grouped = self._by_key(), "group" in self._loaded.split_columns
        places, key = anchors.places, anchors.key
        ordered = np.sort(places)
        patterns = int(np.count_nonzero(run_starts(ordered)))
        crowded = np.unique(ordered[_CROWD:][ordered[_CROWD:] == ordered[:-_CROWD]])
        del ordered
        others = (name for name in self._names if name not in key and self._tells_apart(name))
        if len(crowded):
            self._thin_out(places, np.flatnonzero(np.isin(places, crowded)), others)
        # Then identical rows have one anchor already, and few rows are identical.
        is_plain = all(name in self._names and self._tells_apart(name) for name in key)
        if is_plain and patterns * 5 > self._rows and not is_grouped:
            return anchors
        identities, sizes = self._identities()
        if repeat_by_nature(self._rows, count_distinct(identities), sizes):
            if not self._are_apart(places):
                for name in filter(self._is_identifier, self._names):
                    self._take_in(places, name)
            anchors.are_cases = not self._are_apart(places)
            anchors.notes += [_BY_NATURE] * anchors.are_cases
            anchors.identities = numbered(identities) if is_grouped else None
            return anchors
        if not is_plain:
            copies = ranks(identities)
            least = np.full(copies.max() + 1, np.iinfo(np.uint64).max, np.uint64)
            np.minimum.at(least, copies, places)
            anchors.places = least[copies]
        anchors.identities = identities if is_grouped else None
        return anchors

    def _by_key(self) -> Anchors:
        anchors, table = Anchors(np.zeros(self._rows, np.uint64)), self._loaded.table
        stated = {name: find_name(name, table.names) for name in self._loaded.key or ()}
        if gone := [name for name, found in stated.items() if found is None]:
            anchors.notes.append(
                f"split.key lists {listing(gone)}, which the data lacks, so the test rows are "
                "not those that it gave."
            )
        if key := [name for name in stated.values() if name is not None]:
            for name in key:
                self._take_in(anchors.places, name)
            return replace(anchors, key=key)
        possible = 1
        for name in self._names:
            if self._is_identifier(name) or not (found := self._chosen.unprompted(name)).filled:
                continue
            self._take_in(anchors.places, name)
            anchors.key.append(name)
            possible = min(possible * (found.distinct + 1), self._rows)
            # A long key grows by doubling, or every few new rows would add a column to it.
            may_end = len(anchors.key) <= _SHORT_KEY or len(anchors.key).bit_count() == 1
            if may_end and possible >= _TOLD_APART * self._rows and self._are_apart(anchors.places):
                break
        return anchors

    def _are_apart(self, places: np.ndarray) -> bool:
        return count_distinct(places) >= _TOLD_APART * self._rows

    def _thin_out(self, places: np.ndarray, rows: np.ndarray, names: Iterable[str]) -> None:
        """Rows that share a key with many others take in further columns, until they don't."""
        for name in names:
            longer, crowds = places.copy(), ranks(places[rows])
            self._take_in(longer, name)
            one_of_each = np.empty(crowds.max() + 1, np.uint64)
            one_of_each[crowds] = longer[rows]
            is_divided = np.bincount(crowds, longer[rows] != one_of_each[crowds]) > 0
            places[rows[is_divided[crowds]]] = longer[rows[is_divided[crowds]]]
            crowds = ranks(places[rows])
            if not len(rows := rows[np.bincount(crowds)[crowds] > _CROWD]):
                return

    def _identities(self) -> tuple[np.ndarray, list[int]]:
        """A hash that identical rows share, and how many values each of its columns has."""
        hashes, sizes = np.zeros(self._rows, np.uint64), []
        for name in self._names:
            if self._is_image(name):
                _mix_in(hashes, self._chosen.columns[name], self._chosen.cells[name])
                sizes.append(self._rows)
            elif self._tells_apart(name) and (found := self._chosen.unprompted(name)).filled:
                self._take_in(hashes, name)
                sizes.append(self._rows if found.column.type == "text" else found.distinct)
        return hashes, sizes

    def _take_in(self, hashes: np.ndarray, name: str) -> None:
        found = self._chosen.unprompted(name)
        column, cells = found.column, found.cells()
        if column.type == "boolean" and isinstance(cells, Coded):  # as another file's 1 and 0
            truths = [TRUTHS.get(fold(value).removesuffix(".0")) for value in cells.values]
            cells = cells.spread([np.nan if t is None else t == "true" for t in truths], float)
        _mix_in(hashes, column, cells)

    def _is_image(self, name: str) -> bool:
        return name in self._chosen.columns and self._chosen.columns[name].type == "image"

    def _is_identifier(self, name: str) -> bool:
        """Phrases and images' paths may differ in every row too, but they are content."""
        found = self._chosen.unprompted(name)
        return found.reason == IDENTIFIES and not any(map(_is_content, _sample(found)))

    def _tells_apart(self, name: str) -> bool:
        """Copies of a row may differ in an id, in a dropped timestamp, or in an image's path."""
        if self._is_identifier(name) or self._is_image(name):
            return False
        found = self._chosen.unprompted(name)
        if name not in self._loaded.data.drop or found.distinct < _NEARLY_ALL * self._rows:
            return True
        if found.column.type == "number":
            return not is_whole(np.asarray(found.cells()))
        return found.column.type != "date"


def _sample(found: Finding) -> Iterator[str]:
    return map(as_text, sample_of(cells, 50) if isinstance(cells := found.cells(), Coded) else ())


def _is_content(cell: str) -> bool:
    return " " in cell.strip() or PurePath(cell).suffix.lower() in IMAGE_SUFFIXES


def _mix_in(hashes: np.ndarray, column: Column, cells: Cells) -> None:
    """Without the column's name, which another file may spell in another way."""
    for block, own in hashes_by_block(feature_of(replace(column, name="")), cells):
        # An odd factor loses nothing, and makes the order of the columns count.
        hashes[block] = hashes[block] * np.uint64(0x9E3779B97F4A7C15) + own


def repeat_by_nature(rows: int, patterns: int, sizes: list[int]) -> bool:
    """Whether equal rows are different cases, as with three yes-or-no inputs, and not copies.

    Kept together, they would leave the test rows holding only combinations never trained on.
    """
    possible = 1
    for size in sizes:
        possible = min(possible * size, 100 * rows)
    return rows >= 5 * patterns and possible <= 4 * patterns


def numbered(hashes: np.ndarray) -> np.ndarray:
    """Tell equal hashes apart, in a way that gives the same set of them in any order."""
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    repeats = np.arange(len(ordered), dtype=np.uint32)
    repeats -= np.maximum.accumulate(repeats * run_starts(ordered))
    ordered += repeats
    apart = np.empty_like(hashes)
    for block in blocks(len(order)):
        apart[order[block]] = mix(ordered[block])
    return apart
