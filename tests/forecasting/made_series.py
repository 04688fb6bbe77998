"""Series with a known pattern, and real pipelines on them."""

import numpy as np
import pandas as pd
from small_pipelines import build

from fourfold.forecasting.history import History

WEEK = np.array([0.8, 0.7, 0.8, 0.9, 1.2, 1.6, 1.0])
SHOPS = {"north": 20, "south": 300, "west": 5000}
FORECAST = {"time": "day", "horizon": 7, "series": ["shop"], "known": ["offer"]}


def sales(days=300):
    """A weekly pattern, half as much again on offer. A longer history starts alike."""
    frames, dates = [], pd.date_range("2023-01-02", periods=days)
    for seed, (shop, level) in enumerate(SHOPS.items()):
        offer, luck, rain = np.random.default_rng(seed).random((days, 3)).T
        sold = (
            level * WEEK[dates.day_of_week] * np.where(offer < 0.2, 1.5, 1) * (0.93 + 0.14 * luck)
        )
        columns = {"day": dates.strftime("%Y-%m-%d"), "offer": (offer < 0.2) * 1, "rain": rain}
        frames.append(pd.DataFrame({"shop": shop, **columns, "sold": sold}).round(2))
    return pd.concat(frames, ignore_index=True)


def to_forecast(days=300):
    """The history, and then a week of rows that hold only what is known ahead."""
    frame = sales(days + 7)
    frame.loc[frame.groupby("shop").tail(7).index, ["sold", "rain"]] = np.nan
    return frame


def forecasting(root, frame, forecast=FORECAST, target="sold", **sections):
    usual = {"model": {"kind": "wide_deep", "recipe": "tuned"}, "train": {"epochs": 3}}
    return build(root, frame, target, forecast=forecast, **usual | sections)


def divided(root, frame, **forecast):
    """Of the columns `t` and `y`, with no training."""
    forecast = {"time": "t", "horizon": 3} | forecast
    paths = forecasting(root, frame, forecast, "y", steps=("configure", "ingest", "split"))
    return History.open(paths.ingested, paths.split)
