"""Cutting windows as they are needed. An origin is the panel's entry that one starts from."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..data.examples import Inputs
from ..files import limits
from ..model.member import Member
from .covariates import Covariates, calendar_of
from .design import Design
from .hints import read_windows
from .panel import Panel

_MOST_STEPS_A_ROW = 100
_RECENT_STEPS, _RECENT_VALUES = 48, 400
_CELLS_AT_ONCE = 500_000


class Cut(NamedTuple):
    """
    | input | shape | holds |
    | --- | --- | --- |
    | `past` | (windows, window, 2) | the target's values, and its changes over a season |
    | `features` | (windows, features) | facts about those, fixed columns, and others' past |
    | `ahead` | (windows, horizon, columns) | hints, the step, the calendar and known columns |
    """

    inputs: Inputs
    base: np.ndarray
    scale: np.ndarray


class Forecasts(NamedTuple):
    """(windows, horizon) each, in the target's units."""

    points: np.ndarray
    spreads: np.ndarray  # how large an error is to be expected


class Windows:
    """All series lie on one line of steps, with so much room between that no window spans two."""

    def __init__(self, panel: Panel, covariates: Covariates, design: Design) -> None:
        self.panel, self.design, self._covariates = panel, design, covariates
        room = max(design.window, design.horizon) + 1
        steps = np.where(np.diff(panel.series), room, np.diff(panel.ticks)).clip(max=room)
        self._places = np.append(0, steps.cumsum()) + design.window
        length = int(self._places[-1]) + room
        most = 50_000_000 + _MOST_STEPS_A_ROW * len(panel)
        fix = "Give fewer series at once. Or train with a shorter forecast.window."
        limits.check(length, most, "With its gaps, the history", "steps", fix)
        self._values = np.full(length, np.nan)
        self._values[self._places] = panel.values
        self._rows = np.full(length, -1, np.int32)
        self._rows[self._places] = panel.rows

    def _span(self, line: np.ndarray, origins: np.ndarray, first: int, count: int) -> np.ndarray:
        """`count` steps of each window, from the `first` after its origin."""
        return sliding_window_view(line, count)[self._places[origins] + first]

    def truths(self, origins: np.ndarray) -> np.ndarray:
        return self._span(self._values, origins, 1, self.design.horizon)

    def history(self, origins: np.ndarray) -> np.ndarray:
        return self._span(self._values, origins, 1 - self.design.window, self.design.window)

    def rows_ahead(self, origins: np.ndarray) -> np.ndarray:
        """-1 for a step with no row."""
        return self._span(self._rows, origins, 1, self.design.horizon)

    @cached_property
    def origins(self) -> np.ndarray:
        """Those that some value follows within the horizon."""
        filled = self.panel.filled
        return filled[:-1][np.diff(self._places[filled]) <= self.design.horizon]

    def cut(self, origins: np.ndarray, ages: np.ndarray | None = None) -> Cut:
        """`ages` cuts each window's history to so many steps."""
        design, covariates, values = self.design, self._covariates, self.history(origins)
        if ages is not None:
            values[np.arange(design.window)[::-1] >= ages[:, None]] = np.nan
        glance, steps = read_windows(values, design), np.arange(design.horizon)
        columns = [*glance.hints, (steps + 1) / design.horizon, 1 / (steps + 1)]
        blocks = [self._calendar(origins)] if design.calendar else []
        if covariates.known.size:
            behind = self._span(self._rows, origins, 1 - design.season, design.season)
            rows = self.rows_ahead(origins), behind[:, steps % design.season]
            blocks += [covariates.known[each] for each in rows]
        width = len(columns) + sum(each.shape[2] for each in blocks)
        ahead = np.empty((len(origins), design.horizon, width), np.float32)
        for place, column in enumerate(columns):
            ahead[..., place] = column
        if blocks:
            np.concatenate(blocks, axis=2, out=ahead[..., len(columns) :])
        fixed = covariates.fixed[self.panel.rows[origins]]
        features = np.hstack([glance.facts, fixed, *self._recent(origins)])
        inputs = {"past": glance.past, "features": features, "ahead": ahead}
        return Cut(inputs, glance.base, glance.scale)

    def _recent(self, origins: np.ndarray) -> list[np.ndarray]:
        """The known columns' recent mean, and how the other columns have moved about theirs."""
        design, known, past = self.design, self._covariates.known, self._covariates.past
        count = min(max(design.horizon, design.season, 8), design.window, _RECENT_STEPS)
        rows = self._span(self._rows, origins, 1 - count, count)
        has = (rows >= 0)[..., None].astype(np.float32)
        means = [each[rows].sum(axis=1) / has.sum(axis=1) for each in (known, past)]
        kept = max(1, _RECENT_VALUES // max(past.shape[1], 1))
        moves = ((past[rows] - means[1][:, None]) * has)[:, -kept:]
        return [means[0], moves.reshape(len(origins), -1)]

    def _calendar(self, origins: np.ndarray) -> np.ndarray:
        ticks = self.panel.ticks[origins]
        if len(origins) * self.design.horizon < self._tick_count:
            ahead = ticks[:, None] + np.arange(1, self.design.horizon + 1)
            return calendar_of(self.design, ahead.ravel()).reshape(*ahead.shape, -1)
        first, table = self._whole_calendar
        return table[ticks[:, None] - first + np.arange(1, self.design.horizon + 1)]

    @cached_property
    def _tick_count(self) -> int:
        return int(np.ptp(self.panel.ticks)) + self.design.horizon + 1

    @cached_property
    def _whole_calendar(self) -> tuple[int, np.ndarray]:
        first = int(self.panel.ticks.min())
        return first, calendar_of(self.design, first + np.arange(self._tick_count))

    def mase_scales(self, origins: np.ndarray) -> np.ndarray:
        """The seasonal naive forecast's mean error over each series, up to its origin."""
        scales, series = np.zeros(len(origins)), self.panel.series
        starts = self._places[np.searchsorted(series, series[origins])]
        for lag in (1, self.design.season):  # a series under a season old has only the first
            changes = np.abs(self._values[lag:] - self._values[:-lag])
            for start in np.unique(starts):
                own = np.flatnonzero(starts == start)
                ends = self._places[origins[own]] - start
                part = changes[start - lag : start - lag + ends.max() + 1]
                total, count = np.nancumsum(part)[ends], np.cumsum(~np.isnan(part))[ends]
                scales[own] = np.where(count, total / np.maximum(count, 1), scales[own])
        return scales

    def batches(self, origins: np.ndarray) -> list[np.ndarray]:
        cells = len(origins) * (self.design.window + 10 * self.design.horizon)
        return np.array_split(origins, cells // _CELLS_AT_ONCE + 1)

    def forecast(self, member: Member, origins: np.ndarray) -> Forecasts:
        return self.forecast_all([member], origins)[0]

    def forecast_all(self, members: list[Member], origins: np.ndarray) -> list[Forecasts]:
        """A member gives each step's correction and then, if it has them, their log spreads."""
        parts, horizon = [[] for _ in members], self.design.horizon
        for cut in map(self.cut, self.batches(origins)):
            for own, member in zip(parts, members, strict=True):
                outputs = member(cut.inputs)
                points = self.design.floored(cut.base + cut.scale * outputs[:, :horizon])
                own.append((points, cut.scale * np.exp(outputs[:, horizon:], dtype=np.float64)))
        return [Forecasts(*map(np.vstack, zip(*own, strict=True))) for own in parts]
