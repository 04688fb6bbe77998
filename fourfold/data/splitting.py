"""Dividing rows into training, validation and test rows, and into folds.

Rows are ordered by a seeded hash of their anchors (see `placing`), and cut at the wanted shares
within each class. So the file's order doesn't matter, and appended rows only nudge the cuts. What
moves as one is a unit: the rows with one anchor, or a whole group.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..core.arrays import blocks, count_distinct, ranks, run_starts, take
from ..core.errors import SettingError, listing
from ..core.hashing import digest, mix
from ..core.threads import both
from ..files.cells import cell_hashes
from ..files.sources import TEST, TRAIN, VALIDATION
from ..params.split import SplitSettings
from .dataset import Dataset
from .suspects import check_placeholders

_TIE_BITS = np.uint64(20)
_NAMES = ("train", "validation", "test")


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @classmethod
    def open(cls, folder: Path) -> Split:
        return cls(*(np.load(folder / f"{name}.npy") for name in _NAMES))

    def among(self, wanted: np.ndarray) -> Split:
        """Without the rows of the data set for which `wanted` is false."""
        return Split(*(rows[wanted[rows]] for rows in (self.train, self.validation, self.test)))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in _NAMES:
            np.save(folder / f"{name}.npy", getattr(self, name))


@dataclass(frozen=True)
class _Units:
    rows: np.ndarray
    """Row numbers, with each unit's together."""
    starts: np.ndarray
    sizes: np.ndarray
    strata: np.ndarray

    def per_row(self, per_unit: np.ndarray) -> np.ndarray:
        return per_unit if len(self.sizes) == len(self.rows) else np.repeat(per_unit, self.sizes)


def given_parts(dataset: Dataset, settings: SplitSettings) -> np.ndarray | None:
    """Of only `train` and `val` files, `val` is what others score on, so it holds the test rows."""
    given = dataset.given
    if given is None or settings.column or "test" in settings.stated() or (given == TEST).any():
        return given
    return np.where(given == VALIDATION, np.int8(TEST), given)


def split_rows(dataset: Dataset, settings: SplitSettings) -> Split:
    given = given_parts(dataset, settings)
    if given is None:
        given = np.full(len(dataset), TRAIN, np.int8)
    test = 0.0 if (given == TEST).any() else settings.test
    validation = 0.0 if (given == VALIDATION).any() else settings.validation
    if not (given == TRAIN).any() or test + validation >= 1:
        raise SettingError("split.column", "leaves no rows to train on. Mark some as train.")
    units = _units(dataset, np.flatnonzero(given == TRAIN), settings.seed)
    if dataset.times is None:
        parts = _cut_by_class(units, test, validation)
    else:
        parts = _cut_by_time(_latest(dataset.times, units), units.sizes, test, validation)
    parts = units.per_row(parts)
    found = [units.rows[parts == part] for part in (TRAIN, VALIDATION, TEST)]
    for part in (VALIDATION, TEST):
        if len(stated := np.flatnonzero(given == part)):
            found[part] = _units(dataset, stated, settings.seed).rows
    for part, share in ((TRAIN, 1), (TEST, test), (VALIDATION, validation)):
        if share and not len(found[part]):
            raise SettingError(
                "split.test" if part != VALIDATION else "split.validation",
                f"can't be met: the {len(dataset):,} rows have too few {_unit_name(dataset)} to "
                f"leave any for {_NAMES[part]}. Bring more data.",
            )
    return Split(*found)


def fold_rows(
    dataset: Dataset, rows: np.ndarray, settings: SplitSettings, *, folds: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each fold's rows to fit on, and its rows held out."""
    units = _units(dataset, rows, digest(f"folds {settings.seed} {seed}"))
    if dataset.times is None:
        # Dealt out like cards: class by class, the largest units first.
        order = np.lexsort((-units.sizes, units.strata))
        fold = np.empty(len(order), np.int64)
        fold[order] = np.arange(len(order)) % folds
        fold = units.per_row(fold)
        pairs = [(units.rows[fold != index], units.rows[fold == index]) for index in range(folds)]
    else:
        position, distinct = _time_positions(_latest(dataset.times, units), units.sizes)
        period = units.per_row((position * (folds + 1)).astype(np.int64)[distinct])
        pairs = [(units.rows[period <= i], units.rows[period == i + 1]) for i in range(folds)]
    if not all(len(fit) and len(held_out) for fit, held_out in pairs):
        raise SettingError(
            "tune.folds",
            f"is {folds}, but the training rows have too few {_unit_name(dataset)}. Lower it.",
        )
    return pairs


def _unit_name(dataset: Dataset) -> str:
    if dataset.times is not None:
        return "different times"
    return "different rows in a class" if dataset.groups is None else "groups"


def _units(dataset: Dataset, rows: np.ndarray, seed: int) -> _Units:
    strata, keys = both(
        partial(_strata, dataset, rows), partial(_sort_keys, dataset, rows, seed), len(rows)
    )
    if dataset.groups is None:
        order = np.argsort(keys)
    else:  # the low bits are too few for a large group's rows
        order = np.lexsort((take(dataset.row_hashes, rows), keys))
    keys.sort()
    keys >>= _TIE_BITS
    is_start = run_starts(keys)
    del keys
    starts, strata = np.flatnonzero(is_start).astype(np.int32), strata[order]
    rarest, later = strata[starts], np.flatnonzero(~is_start)
    np.minimum.at(rarest, later - np.arange(len(later)) - 1, strata[later])
    return _Units(rows[order], starts, np.diff(starts, append=np.int32(len(rows))), rarest)


def _sort_keys(dataset: Dataset, rows: np.ndarray, seed: int) -> np.ndarray:
    """The high bits place the unit, and the low ones order its rows."""
    salt = np.uint64(digest(f"split {seed}"))
    keys = take(dataset.row_hashes if dataset.anchors is None else dataset.anchors, rows)
    if dataset.times is not None:  # the same inputs at another time are another event
        for block in blocks(len(rows)):
            keys[block] = mix(keys[block] ^ mix(cell_hashes(take(dataset.times, rows[block]))))
    if dataset.groups is not None:
        keys = _linked(take(dataset.groups, rows), keys)
    for block in blocks(len(rows)):
        within = mix(take(dataset.row_hashes, rows[block]) ^ dataset.truth_hashes(rows[block]))
        keys[block] = mix(keys[block] ^ salt) >> _TIE_BITS << _TIE_BITS | within >> 64 - _TIE_BITS
    return keys


def _strata(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """A row counts for its rarest class, as does a unit: that class has the fewest to spare."""
    each = (t.strata(truth[rows]) for t, truth in zip(dataset.targets, dataset.truths, strict=True))
    if not (kinds := [found for found in each if found is not None]):
        return np.zeros(len(rows), np.int16)
    sizes = [np.bincount(found) for found in kinds]
    rarity = np.argsort(np.argsort(np.concatenate(sizes), kind="stable")).astype(np.int16)
    by_target = np.split(rarity, np.cumsum([*map(len, sizes)]))
    return np.min([own[found] for own, found in zip(by_target, kinds, strict=False)], axis=0)


def _linked(groups: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Join the groups that share an identical row, unless that makes one of most of them."""
    if count_distinct(hashes) == len(hashes):
        return groups
    sides = [ranks(hashes), ranks(groups)]
    linked = groups
    for _ in range(20):
        before = linked
        for codes in sides:
            least = np.full(codes.max() + 1, np.iinfo(np.uint64).max, np.uint64)
            np.minimum.at(least, codes, linked)
            linked = least[codes]
        if np.array_equal(linked, before):
            break
    largest = np.unique(linked, return_counts=True)[1].max()
    return linked if largest <= max(len(groups) // 5, 2 * np.bincount(sides[1]).max()) else groups


def _cut(position: np.ndarray, test: float, validation: float) -> np.ndarray:
    """Parts for units in a row. Training gets one first, then test, then validation."""
    count = len(position)
    tests, held_out = np.searchsorted(position, [test, test + validation]).tolist()
    validations = max(held_out - tests, 1) if validation else 0
    tests = min(max(tests, 1), max(count - 1 - bool(validation), 1), count - 1) if test else 0
    validations = min(validations, count - 1 - tests)
    sizes = [tests, validations, count - tests - validations]
    return np.repeat(np.array([TEST, VALIDATION, TRAIN], np.int8), sizes)


def _midpoints(sizes: np.ndarray) -> np.ndarray:
    middles = sizes / -2
    middles += np.cumsum(sizes, dtype=sizes.dtype)
    middles /= sizes.sum()
    return middles


def _cut_by_class(units: _Units, test: float, validation: float) -> np.ndarray:
    parts = np.empty(len(units.sizes), np.int8)
    order = np.argsort(units.strata, kind="stable")
    for members in np.split(order, np.cumsum(np.bincount(units.strata))[:-1]):
        if len(members):
            parts[members] = _cut(_midpoints(units.sizes[members]), test, validation)
    return parts


def _latest(times: np.ndarray, units: _Units) -> np.ndarray:
    return np.maximum.reduceat(take(times, units.rows), units.starts)


def _time_positions(times: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of rows before each distinct time, and each unit's index among those times."""
    distinct = ranks(times)
    return _midpoints(np.bincount(distinct, sizes)), distinct


def _cut_by_time(
    times: np.ndarray, sizes: np.ndarray, test: float, validation: float
) -> np.ndarray:
    position, latest_first = _time_positions(-times, sizes)
    return _cut(position, test, validation)[latest_first]


def split_notes(dataset: Dataset, split: Split) -> list[str]:
    """What the user should know about a split."""
    sizes = ", ".join(f"{len(getattr(split, name)):,} {name}" for name in _NAMES)
    notes = [f"Split the rows: {sizes}."]
    for target, truth in zip(dataset.targets, dataset.truths, strict=True):
        own, classes = split.among(target.known(truth)), target.classes
        if not (len(own.train) and len(own.test)):
            problem = f"names {target.name!r}, which too few rows have to both train and test on."
            raise SettingError("data.target", f"{problem} Bring more data, or remove it.")
        is_given = dataset.given is not None
        for part in ("test", "validation") if is_given or dataset.times is not None else ():
            check_placeholders(
                target, truth, own.train, getattr(own, part), part, is_given=is_given
            )
        profiles = (target.profile(truth[rows])["classes"] for rows in (own.train, own.test))
        train, test = (np.array([each["rows"] for each in found]) for found in profiles)
        if untested := [classes[index] for index in np.flatnonzero((test == 0) & (train > 0))]:
            notes.append(
                f"The class(es) {listing(untested)} went to training and have no test rows, so "
                "the scores say nothing about them."
            )
        if untrained := [classes[index] for index in np.flatnonzero(train == 0)]:
            notes.append(f"The class(es) {listing(untrained)} have no training rows to learn from.")
    if dataset.given is not None and (dataset.given[split.test] == VALIDATION).all():
        notes.append("The data names validation rows but no test rows, so they are the test rows.")
    if dataset.given is not None or dataset.groups is not None:
        hashes = dataset.row_hashes
        if shared := np.count_nonzero(np.isin(hashes[split.test], hashes[split.train])):
            notes.append(
                f"In the split that the data asks for, {shared:,} test row(s) are also among "
                "the training rows."
            )
    return notes
