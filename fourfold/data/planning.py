"""Which rows each fit of a course learns from and predicts, and how much each row weighs."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..core.errors import SettingError
from ..files.sources import VALIDATION
from ..params.split import SplitSettings
from ..params.train import CoursePlan
from .dataset import Dataset
from .examples import Layout
from .splitting import Split, fold_rows, given_parts

# Up to so many rows, so many folds. With more, the validation rows are enough.
_FOLDS = ((10_000, 5), (30_000, 4), (100_000, 3))
_MOST_TIME_FOLDS = 3
_MOST_FOLDED_CELLS, _MOST_FOLDED_VECTORS = 10_000_000, 3_000
_MOST_HELD_OUT, _MOST_HELD_OUT_CELLS = 100_000, 10_000_000
_FORGOTTEN_AFTER = 8  # half-lives
_FEWEST_RECENT_ROWS, _MOST_RECENT_FITS = 15, 6


class TrialRows(NamedTuple):
    """Rows of the data set."""

    train: np.ndarray
    held_out: np.ndarray


def trial_parts(
    dataset: Dataset, split: Split, settings: SplitSettings, plan: CoursePlan, layout: Layout
) -> list[TrialRows]:
    pool, is_timed = np.concatenate([split.train, split.validation]), dataset.times is not None
    given = given_parts(dataset, settings)
    is_given = given is not None and VALIDATION in given
    usual = 1 if is_given else _usual_folds(dataset, split, plan, layout)
    for count in [plan.folds] if plan.folds else range(usual, 0, -1):
        if count == 1:
            break
        with suppress(SettingError):
            # In time, only the later half of the periods is predicted, from enough history.
            cuts = 2 * count - 1 if is_timed else count
            pairs = fold_rows(dataset, pool, settings, folds=cuts, seed=0)[-count:]
            return [_bounded(*pair, layout) for pair in pairs]
    else:
        raise SettingError(
            "train.folds", f"is {plan.folds}, but too few rows, groups or times differ. Lower it."
        )
    return [_bounded(split.train, split.validation, layout)]


def _usual_folds(dataset: Dataset, split: Split, plan: CoursePlan, layout: Layout) -> int:
    rows = len(split.train) + len(split.validation)
    # A tower is slow to train, and n-grams have a weight for each output.
    width = layout.features + layout.categories + 200 * layout.outputs * len(layout.sizes("ngrams"))
    # A head on vectors learns from so few rows that its validation rows alone would be too few.
    is_small = layout.sizes("vectors") and rows <= _MOST_FOLDED_VECTORS
    is_large = rows * (width + sum(layout.sizes("vectors").values())) > _MOST_FOLDED_CELLS
    if not plan.is_blended or layout.has_towers or (is_large and not is_small):
        return 1
    count = next((folds for most, folds in _FOLDS if rows <= most), 1)
    return count if dataset.times is None else min(count, _MOST_TIME_FOLDS)


def _bounded(train: np.ndarray, held_out: np.ndarray, layout: Layout) -> TrialRows:
    """Rows stand in the order of a hash, so the first are a sample."""
    cells = layout.features + layout.categories + layout.outputs
    return TrialRows(
        train, held_out[: min(_MOST_HELD_OUT, max(_MOST_HELD_OUT_CELLS // cells, 5000))]
    )


def recent_parts(
    times: np.ndarray, split: Split, layout: Layout, half_life: int | None
) -> list[TrialRows]:
    """Fits that predict the newest test rows from all rows before them, as retraining would.

    One is enough unless the data drifts. Then each predicts twice as many rows as the next, so
    that a few fits serve a release of any age.
    """
    test, everything = split.test, np.concatenate([split.train, split.validation, split.test])
    newest_first = np.sort(times[test])[::-1]
    ages = np.array([len(test) / 4])
    if half_life:
        youngest = max(min(len(test) / 8, half_life / 2), _FEWEST_RECENT_ROWS)
        ages = youngest * 2 ** np.arange(_MOST_RECENT_FITS)
    starts = np.unique(newest_first[ages[ages < 0.7 * len(test)].astype(int)])
    starts = starts[starts > newest_first[-1]]
    return [
        _bounded(
            everything[times[everything] < start],
            test[(start <= times[test]) & (times[test] < end)],
            layout,
        )
        for start, end in zip(starts, [*starts[1:], np.inf], strict=False)
    ]


def weighed(
    dataset: Dataset, rows: np.ndarray, half_life: int | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows that still count, and their weights. A row's age is the number of later rows."""
    if half_life is None or dataset.times is None:
        return rows, dataset.weights_of(rows)
    times = dataset.times[rows]
    ages = (len(rows) - np.searchsorted(np.sort(times), times, "right")) / half_life
    counts = ages < _FORGOTTEN_AFTER
    stated = dataset.weights_of(rows[counts])
    weights = 0.5 ** ages[counts] * (1 if stated is None else stated)
    return rows[counts], (weights / weights.mean()).astype(np.float32)
