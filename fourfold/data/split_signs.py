"""Columns that say how to split the rows: their parts, or the dates of a series."""

import numpy as np

from ..files.cells import fold
from ..files.sources import PARTS, TRAIN
from .dataset import Dataset
from .examples import goals_of

_FEWEST_DATES = 10
_MOST_ROWS = 200_000


def parts_column(dataset: Dataset) -> str | None:
    """The first whose cells are all such as `train` and `test`."""
    for name in (column.name for column in dataset.columns if column.type == "category"):
        parts = {PARTS.get(fold(value)) for value in dataset.read()[name].values[:20]}
        if dataset.given is None and TRAIN in parts and None not in parts and len(parts) > 1:
            return name
    return None


def series_column(dataset: Dataset) -> str | None:
    """The first date column that the rows follow, so that a shuffled split would flatter."""
    if dataset.given is not None or dataset.groups is not None:
        return None
    for name in (column.name for column in dataset.columns if column.type == "date"):
        times = np.asarray(dataset.read()[name][:_MOST_ROWS])
        dated = np.flatnonzero(~np.isnan(times))
        if len(dated) < 0.98 * len(times):
            continue
        times = times[dated]
        if len(np.unique(times)) < _FEWEST_DATES:
            continue
        goals = goals_of(dataset.targets, [truth[dated] for truth in dataset.truths])
        if _is_in_order(times) or _is_regular(times) or _neighbours_are_alike(times, goals):
            return name
    return None


def _is_in_order(times: np.ndarray) -> bool:
    """Rising or falling, but for a few late rows or the starts of several series."""
    steps = np.sign(np.diff(times))
    return bool(abs(steps.sum()) >= 0.8 * np.count_nonzero(steps) >= 0.8 * (_FEWEST_DATES - 1))


def _is_regular(times: np.ndarray) -> bool:
    """At even steps, with more nearly the same number of rows at each than chance gives."""
    dates, rows = np.unique(times, return_counts=True)
    steps = np.diff(dates)
    is_even = np.mean(np.abs(steps / np.median(steps) - 1) < 0.11) >= 0.75
    return bool(is_even and rows.var() < 0.2 * rows.mean())


def _neighbours_are_alike(times: np.ndarray, goals: np.ndarray) -> bool:
    """Much more so than rows a little further apart, as a smooth effect of the date can't make."""
    ordered, lag = goals[np.argsort(times, kind="stable")], len(times) // 20
    if lag < 10 or not goals.size:
        return False
    near, far = (np.square(ordered[step:] - ordered[:-step]).mean() for step in (1, lag))
    return bool(near < 0.6 * far)
