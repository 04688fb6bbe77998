"""Rows in order, by series and then by tick. Training and prediction arrange them alike."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import listing
from ..core.hashing import digest
from ..data.rows import Rows
from ..features.feature import Feature
from ..files import limits
from ..files.cells import CellError, Coded
from ..params.forecast import ForecastSettings
from .clock import HOUR, Clock, are_repeated_hours

Place = Callable[[int], str]  # says where a row is, as in "sales.csv, line 4"
_MOST_FILLED_ROWS = 100_000_000


@dataclass(frozen=True)
class Subject:
    """What is forecast, with each column named as the data names it."""

    target: str
    time: str
    series: list[str]
    known: list[str]
    horizon: int
    gaps: str
    clock: Clock

    @classmethod
    def of(cls, target: str, settings: ForecastSettings, clock: Clock) -> Subject:
        return cls(target, **settings.model_dump(exclude={"season", "window"}), clock=clock)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Subject:
        return replace(cls(**stored), clock=Clock(**stored["clock"]))

    def name_of(self, rows: Rows, row: int) -> str:
        """Of a row's series, for a message."""
        cells = [rows[name].values[rows[name].codes[row]] for name in self.series]
        return f"the series {listing(cells)}" if cells else "the series"


@dataclass(frozen=True)
class Panel:
    """Each array has an entry for each step that has a row."""

    series: np.ndarray  # numbered from 0
    ticks: np.ndarray
    values: np.ndarray  # of the target, or NaN
    rows: np.ndarray  # where the step's other cells are among the user's rows

    def __len__(self) -> int:
        return len(self.ticks)

    def take(self, kept: np.ndarray) -> Panel:
        return Panel(*(array[kept] for array in vars(self).values()))

    def before(self, tick: int) -> Panel:
        return self.take(self.ticks < tick)

    @property
    def filled(self) -> np.ndarray:
        """The entries that have a value."""
        return np.flatnonzero(~np.isnan(self.values))

    @property
    def latest(self) -> np.ndarray:
        """Each series' last entry with a value."""
        filled = self.filled
        return filled[np.diff(self.series[filled], append=-1) != 0]

    @property
    def ages(self) -> np.ndarray:
        """How many steps each entry's series has run, its own included."""
        return self.ticks - self.ticks[np.searchsorted(self.series, self.series)] + 1

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, array in vars(self).items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def open(cls, folder: Path) -> Panel:
        return cls(*(np.load(folder / f"{each.name}.npy") for each in fields(cls)))


def series_of(keys: list[Feature], rows: Rows, place: Place) -> np.ndarray:
    """Each row's series. They are numbered in the order of their names, with 2 before 10."""
    numbers = np.zeros(len(rows), np.int64)
    for feature in keys:
        cells: Coded = rows[feature.name]
        names = _keys(feature, cells)
        order = sorted(set(names) - {""}, key=_natural_order)
        ranks = {name: rank for rank, name in enumerate(order)}
        own = cells.spread([ranks.get(name, -1) for name in names], np.int64)
        if len(blank := np.flatnonzero(own < 0)):
            problem = f"{feature.name!r} is blank, so the row belongs to no series. Fill it in."
            raise CellError(feature.name, problem, int(blank[0]), place(int(blank[0])))
        numbers = np.unique(numbers * len(order) + own, return_inverse=True)[1]
    return numbers.astype(np.int32)


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def series_hashes(keys: list[Feature], rows: Rows) -> np.ndarray:
    """Names each row's series in a way that holds from one data set to the next."""
    columns = [Coded(rows[f.name].codes, _keys(f, rows[f.name])).tolist() for f in keys]
    names = zip(*columns, strict=True) if keys else [()] * len(rows)
    return np.array([digest(json.dumps(each)) for each in names], np.uint64)


def _keys(feature: Any, cells: Coded) -> list[str]:
    return [feature.key(value) or "" for value in cells.values]


def arrange(subject: Subject, rows: Rows, series: np.ndarray, place: Place) -> Panel:
    """Rows at times that the clock skips are left out, and so are wholly blank ones."""
    times, values, clock = rows[subject.time], rows[subject.target], subject.clock
    if len(lost := np.flatnonzero(np.isnan(times) & ~np.isnan(values))):
        problem = f"{subject.time!r} is blank. Fill it in, or remove the row."
        raise CellError(subject.time, problem, int(lost[0]), place(int(lost[0])))
    kept = np.flatnonzero(~np.isnan(times))
    kept = kept[clock.is_open(times[kept])]
    ticks = clock.ticks(times[kept])
    panel = Panel(series[kept], ticks, values[kept], kept).take(np.lexsort((ticks, series[kept])))
    twins = np.flatnonzero((np.diff(panel.series) == 0) & (np.diff(panel.ticks) == 0))
    if len(twins):
        is_hourly = clock.unit == "second" and clock.step <= HOUR and not clock.is_utc
        are_pairs = len(twins) < len(panel) / 2 and (np.diff(twins) > 1).all()
        if not (is_hourly and are_pairs and are_repeated_hours(times[panel.rows[twins]])):
            raise _twin_error(subject, rows, panel, twins, place)
        panel = _averaged(panel, twins)
    return _with_zeros(panel) if subject.gaps == "zero" and len(panel.filled) else panel


def _twin_error(
    subject: Subject, rows: Rows, panel: Panel, twins: np.ndarray, place: Place
) -> CellError:
    twin = twins[panel.rows[twins + 1].argmin()]
    first, second = panel.rows[twin : twin + 2].tolist()
    more = f", and {len(twins) - 1:,} more rows repeat a step" * (len(twins) > 1)
    problem = (
        f"This is a second row for {subject.name_of(rows, second)} at "
        f"{subject.clock.shown(int(panel.ticks[twin]))}, after {place(first)}{more}. A step is "
        f"{subject.clock.in_words()}. Keep one row for each, or add them up. If they belong to "
        "different series, the columns that tell those apart go under forecast.series."
    )
    return CellError(subject.time, problem, second, place(second)).mended_by("forecast.series")


def _averaged(panel: Panel, twins: np.ndarray) -> Panel:
    """The hour that comes twice when the clocks go back."""
    values, pair = panel.values.copy(), (panel.values[twins], panel.values[twins + 1])
    values[twins] = (np.fmin(*pair) + np.fmax(*pair)) / 2
    return replace(panel, values=values).take(np.delete(np.arange(len(panel)), twins + 1))


def _with_zeros(panel: Panel) -> Panel:
    """From each series' first row to the last value of any. Other cells stay as they last were."""
    end = panel.ticks[panel.filled].max() + 1
    is_last = np.diff(panel.series, append=-1) != 0
    following = np.where(is_last, end, np.minimum(np.roll(panel.ticks, -1), end))
    lengths = np.maximum(following - panel.ticks, 1)
    most = min(_MOST_FILLED_ROWS, 1_000_000 + 1000 * len(panel))
    limits.check(int(lengths.sum()), most, "With its zeros, the data", "steps", "Check its times.")
    sources = np.repeat(np.arange(len(panel)), lengths)
    later = np.arange(len(sources)) - np.repeat(lengths.cumsum() - lengths, lengths)
    longer = panel.take(sources)
    return replace(longer, ticks=longer.ticks + later, values=np.where(later, 0.0, longer.values))
