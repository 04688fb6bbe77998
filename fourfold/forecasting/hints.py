"""What a window of the target says by itself: its scale, and simple forecasts to improve on.

Every member forecasts a correction to the seasonal naive forecast, in units of the window's
scale. So series of any level and size share one model.
"""

from typing import NamedTuple

import numpy as np

from .design import Design

_SMOOTHINGS = np.array([1.0, 0.4, 0.1, 0.025])
HINTS = (
    "last value",
    *(f"smoothed {rate:g}" for rate in _SMOOTHINGS),
    "two seasons back",
    "mean of four seasons",
    "mean of all seasons",
    "a long season back",
    "mean of long seasons",
    "drift by step",
    "drift by season",
    "recent drift",
    "last change",
    "recent changes",
    "last long change",
    "recent long changes",
)
# Smoothing with half the drift, as in the Theta method. With few rows it is hard to beat.
SMOOTHING = {"smoothed 0.4": 0.45, "smoothed 0.1": 0.3, "drift by step": 0.5}
_LARGEST_INPUT, _LARGEST_HINT = 8.0, 1e4


class Glance(NamedTuple):
    base: np.ndarray  # (windows, horizon): the seasonal naive forecast
    scale: np.ndarray  # (windows, 1)
    past: np.ndarray  # (windows, window, 2): standardised values, and changes over a season
    facts: np.ndarray  # (windows, facts)
    hints: list[np.ndarray]  # (windows, horizon) each, as corrections


def read_windows(values: np.ndarray, design: Design) -> Glance:
    """`values` is (windows, window), with NaN for a gap. Each window's last value is there."""
    season, last = design.season, values[:, -1:]
    x = (values - last).astype(np.float32)
    seen = ~np.isnan(x)
    count = np.count_nonzero(seen, axis=1)[:, None].astype(np.float32)
    changes = x[:, season:] - x[:, :-season]
    pairs = np.count_nonzero(paired := ~np.isnan(changes), axis=1)[:, None].astype(np.float32)
    changes = np.where(paired, changes, np.float32(0))
    mean = _sums(np.where(seen, x, np.float32(0))) / count
    centred = np.where(seen, x - mean, np.float32(0))
    deviation, level = _sums(np.abs(centred)) / count, np.abs(last + mean)

    # A window with few values, or none but zeros, borrows the scale of the series in training.
    usual = np.where(level > 0, design.usual_ratio * level, design.usual_change) / count**2
    borrowed = deviation + usual + design.usual_change * design.is_sparse
    scale = ((_sums(np.abs(changes)) + borrowed) / (pairs + 1)).astype(np.float32).clip(1e-30)

    cycles = _without_gaps(x, seen, mean, season) / scale[..., None]
    changes /= scale
    past = np.zeros((*x.shape, 2), np.float32)
    past[..., 0], past[:, season:, 1] = centred / (deviation + scale / 4), changes
    facts = [
        np.log((deviation + scale / 4) / scale) / 2,
        np.log1p(level / scale) / 3 * np.sign(last + mean),
        np.tanh(last / scale / 4),
        count / design.window,
        np.log(count) / 4,
        seen[:, -max(season, 4) :].mean(1, keepdims=True),
        np.count_nonzero(values == 0, axis=1)[:, None] / count,
        np.log(np.abs(changes[:, -max(season, 4) :]).mean(1, keepdims=True) + 0.05),
    ]
    base = cycles[:, -1, np.arange(design.horizon) % season]
    hints = _hints(cycles, base, changes, _sums(changes) / (pairs + 1), design)
    return Glance(
        last + base * scale.astype(np.float64),
        scale,
        past.clip(-_LARGEST_INPUT, _LARGEST_INPUT, out=past),
        np.hstack(facts).astype(np.float32),
        [np.broadcast_to(each.clip(-_LARGEST_HINT, _LARGEST_HINT), base.shape) for each in hints],
    )


def _sums(matrix: np.ndarray) -> np.ndarray:
    return matrix.sum(axis=1, keepdims=True)


def _without_gaps(x: np.ndarray, seen: np.ndarray, mean: np.ndarray, season: int) -> np.ndarray:
    """(windows, seasons, season). A gap takes the nearest earlier season's value, or a later."""
    cycles = x.reshape(len(x), -1, season)
    if len(gappy := np.flatnonzero(~seen.all(axis=1))):
        has = seen[gappy].reshape(len(gappy), -1, season)
        turns = np.arange(has.shape[1], dtype=np.int16)[:, None]
        sources = np.maximum.accumulate(has * turns, axis=1)
        sources = np.maximum(sources, has.argmax(axis=1)[:, None])
        filled = np.take_along_axis(cycles[gappy], sources, 1)
        cycles[gappy] = np.where(np.isnan(filled), mean[gappy, None], filled)
    return cycles


def _hints(
    cycles: np.ndarray, base: np.ndarray, changes: np.ndarray, drift: np.ndarray, design: Design
) -> list[np.ndarray]:
    """In the order of `HINTS`. `drift` is over a season."""
    season, window, steps = design.season, design.window, np.arange(design.horizon)
    phases, flat = steps % season, cycles.reshape(len(cycles), window)
    turns, ramp = (steps // season + 1).astype("f"), np.arange(season, dtype="f") / season
    means = cycles.mean(axis=1)
    profile = means - drift * ramp
    weights = (1 - _SMOOTHINGS) ** np.arange(window)[::-1, None]
    adjusted = (cycles - profile[:, None]).reshape(flat.shape)
    # Not `@`, whose sums depend on the number of windows and of threads.
    levels = np.einsum("wt,st->sw", adjusted, (weights / weights.sum(0)).T.astype("f", order="C"))

    long, recent = design.long_season or season, max(season // 4, 3)
    long_back = [
        flat[:, window - turn * long + steps % long]
        for turn in range(1, min(window // long, 2) + 1)
    ]
    long_changes = flat[:, long:][:, -season:] - flat[:, :-long][:, -season:]
    forecasts = [
        np.zeros_like(base),
        *(level[:, None] + profile[:, phases] for level in levels),
        cycles[:, -2, phases],
        cycles[:, -4:].mean(axis=1)[:, phases],
        means[:, phases],
        long_back[0],
        np.mean(long_back, axis=0),
    ]
    return [
        *(each - base for each in forecasts),
        drift * ((steps + 1) / season).astype("f"),
        drift * turns,
        changes[:, -max(season, 8) :].mean(1, keepdims=True) * turns,
        changes[:, -1:],
        changes[:, -recent:].mean(1, keepdims=True),
        long_changes[:, -1:],
        long_changes.mean(1, keepdims=True),
    ]


def weights_of(named: dict[str, float], width: int) -> np.ndarray:
    """A weight for each column of a window's `ahead`."""
    return np.pad([named.get(name, 0.0) for name in HINTS], (0, width - len(HINTS)))
