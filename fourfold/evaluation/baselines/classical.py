"""Exponential smoothing by statsmodels, as a baseline for forecasts."""

import warnings
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...forecasting.backtests import Backtest

CLASSICAL = "ets"
_FITTED_STEPS, _FEWEST_STEPS = 1000, 10


def ets_forecasts(backtest: Backtest) -> np.ndarray:
    """Each series is fitted up to its first origin. Its states then follow the later values."""
    panel, design = backtest.windows.panel, backtest.windows.design
    panel, found = panel.take(panel.filled), np.empty((len(backtest), design.horizon))
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for series in np.unique(backtest.series):
            own, origins = slice(*panel.series.searchsorted([series, series + 1])), backtest.ticks
            ticks, origins = panel.ticks[own], origins[backtest.series == series]
            reach = max(_FITTED_STEPS, 3 * design.season)
            # Gaps are closed by whole seasons, so that every value keeps its place in one.
            steps = (np.diff(ticks, prepend=ticks[0] - 1) - 1) % design.season + 1
            places = np.cumsum(steps) - 1
            values = np.repeat(panel.values[own], np.append(steps[1:], 1))
            ends = places[ticks.searchsorted(origins)]
            start = max(0, ends[0] - reach)
            found[backtest.series == series] = _forecasts(
                values[start : ends[-1] + 1], ends - start, design.season, design.horizon
            )
    return design.floored(found)


def _forecasts(values: np.ndarray, ends: np.ndarray, season: int, horizon: int) -> np.ndarray:
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    known, naive = values[: ends[0] + 1], values[ends, None].repeat(horizon, axis=1)
    if len(known) < _FEWEST_STEPS or not known.std():
        return naive
    has_season = season > 1 and len(known) >= max(2 * season, _FEWEST_STEPS + season)
    form = {"trend": "add", "damped_trend": True}
    form |= {"seasonal": "add", "seasonal_periods": season} if has_season else {}
    standard = (values - known.mean()) / known.std()
    first = ETSModel(standard[: len(known)], **form, initialization_method="heuristic")
    fit: Any = first.fit(disp=False)
    starts = {"initial_level": first.initial_level, "initial_trend": first.initial_trend}
    starts |= {"initial_seasonal": first.initial_seasonal} if has_season else {}
    whole = ETSModel(standard, **form, initialization_method="known", **starts)
    states, steps = np.asarray(whole.smooth(fit.params, return_raw=True)[1]), np.arange(horizon)
    found = states[ends, :1] + states[ends, 1:2] * np.cumsum(fit.damping_trend ** (steps + 1.0))
    if has_season:
        found += states[ends[:, None] - season + 1 + steps % season, 2]
    return np.where(np.isfinite(found), found * known.std() + known.mean(), naive)
