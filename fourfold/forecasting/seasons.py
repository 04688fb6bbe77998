"""Finding a season in the values, where no calendar gives one."""

import numpy as np

from .panel import Panel

_MOST_SERIES, _MOST_STEPS, _LONGEST_SEASON = 200, 8000, 1500
_LEAST_RISE = 0.2  # of the correlation, from its lowest at any shorter lag


def found_seasons(panel: Panel) -> list[int]:
    """The shortest strong season and perhaps a longer one that is a multiple of it, or none."""
    series = _some_series(panel)
    if (most := min(int(np.median([*map(len, series)] or [0])) // 2, _LONGEST_SEASON)) < 3:
        return []
    levels = _correlations([_without_trend(each) for each in series], most + 2)
    # A random walk has slow swings too, but its changes don't repeat.
    changes = _correlations([np.diff(each) for each in series], most + 2)
    chance = 1 / sum(map(len, series)) ** 0.5
    peaks = [
        lag
        for lag in range(2, most + 1)
        if levels[lag] == levels[lag - 1 - lag // 5 : lag + 2 + lag // 5].max()
        and levels[lag] - levels[1:lag].min() > _LEAST_RISE + 2 * chance
        and (changes[lag] > 3.5 * chance or _swings_on(levels, lag))
        and levels[lag] > 2 * chance
    ]
    if not peaks:
        return []
    near = next(lag for lag in peaks if levels[lag] >= 0.5 * levels[peaks].max())
    # A neighbouring lag can win by noise, but its multiples then miss the later peaks.
    turns = np.arange(1, max(1, min(6, most // (near + 2))) + 1)
    nearby = [lag for lag in range(near - near // 10, near + near // 10 + 1) if lag <= most]
    season = max(nearby, key=lambda lag: levels[np.minimum(lag * turns, most)].mean())
    longer = [
        lag
        for lag in range(3 * season, most + 1, season)
        if levels[lag] > levels[2 * season : lag : season].min() + 0.03 + 3 * chance
        and levels[lag] >= levels[lag - season : lag + season + 1 : season].max()
    ]
    return [season, *longer[:1]]


def _swings_on(levels: np.ndarray, lag: int) -> bool:
    """Whether three whole swings follow, as they do in a smooth season under much noise."""
    if 3 * lag >= len(levels):
        return False
    tops = lag * np.arange(1, 4)
    return bool(levels[tops].min() - levels[tops - lag // 2].max() > _LEAST_RISE)


def _some_series(panel: Panel) -> list[np.ndarray]:
    """The end of each, with lines across its gaps."""
    panel = panel.take(panel.filled)
    ends, found = np.flatnonzero(np.diff(panel.series, append=-1)) + 1, []
    for start, end in [*zip([0, *ends], ends, strict=False)][:: len(ends) // _MOST_SERIES + 1]:
        ticks = panel.ticks[start:end]
        steps = np.arange(max(ticks[0], ticks[-1] - _MOST_STEPS), ticks[-1] + 1)
        found.append(np.interp(steps, ticks, panel.values[start:end]))
    return [each for each in found if len(each) > 5 and np.ptp(each)]


def _without_trend(values: np.ndarray) -> np.ndarray:
    steps = np.linspace(-1, 1, len(values))
    return values - steps * (steps @ (values - values.mean())) / (steps @ steps)


def _correlations(series: list[np.ndarray], lags: int) -> np.ndarray:
    """The series' mean autocorrelation at each lag."""
    sums, pairs = np.zeros(lags), np.zeros(lags)
    for values in series:
        standard = (values - values.mean()) / (values.std() or 1)
        power = np.abs(np.fft.rfft(standard, len(values) + lags)) ** 2
        sums += np.fft.irfft(power, len(values) + lags)[:lags]
        pairs += np.maximum(len(values) - np.arange(lags), 0)
    return sums / np.maximum(pairs, 1)
