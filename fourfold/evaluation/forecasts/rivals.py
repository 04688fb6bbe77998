"""A forecast's baselines. All but the classical one may join the blend."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...forecasting.backtests import Backtest
from ...forecasting.prepared import Prepared
from ...forecasting.regression import linear_forecast
from ...members.lagged import TREES, linear_members
from ...members.stored import Learnt
from ...model.member import Member, OnnxMember
from ..baselines.classical import CLASSICAL


class Method(NamedTuple):
    title: str
    method: str


RIVALS = {
    "naive": Method("the naive forecast", "the last value, for every step"),
    "seasonal_naive": Method("the seasonal naive forecast", "the last season, repeated"),
    "smoothing": Method("simple smoothing", "a smoothed level and half the drift, with no fitting"),
    CLASSICAL: Method("ETS", "statsmodels' exponential smoothing, fitted to each series"),
    "linear": Method("a linear model", "on simple forecasts, the calendar and known columns"),
    TREES: Method("boosted trees", "LightGBM on lags, the calendar and the other columns"),
}


def rival_forecasts(prepared: Prepared, trees: Learnt, backtest: Backtest) -> dict[str, np.ndarray]:
    members: dict[str, Member] = {
        name: partial(linear_forecast, weights)
        for name, weights in linear_members(prepared).items()
    }
    members[TREES] = OnnxMember(trees.judged)
    found = backtest.windows.forecast_all(list(members.values()), backtest.origins)
    return {name: each.points for name, each in zip(members, found, strict=True)}


def tested_rivals(folder: Path) -> dict[str, np.ndarray]:
    """What the `baselines` step stored of the test period."""
    paths = {name: folder / f"{name}.npy" for name in RIVALS}
    return {name: np.load(path) for name, path in paths.items() if path.exists()}
