"""A peer, from history.csv to answers.csv. Each is told the seasons, and needs no Fourfold."""

import sys

import pandas as pd

HORIZON, DAY, WEEK = 48, 24, 168
NAMES = {"series": "unique_id", "hour": "ds", "value": "y"}


def mlforecast(history: pd.DataFrame) -> pd.DataFrame:
    """A week of daily lags on seasonal differences, much as its guide does for this data."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import ExpandingMean, RollingMean
    from mlforecast.target_transforms import Differences, LocalStandardScaler

    model = MLForecast(
        {"prediction": LGBMRegressor(n_estimators=300, verbosity=-1, random_state=0)},
        freq=1,
        lags=[1, 2, 3, *range(DAY, WEEK + 1, DAY)],
        lag_transforms={1: [ExpandingMean()], DAY: [RollingMean(2 * DAY)]},
        target_transforms=[Differences([DAY]), LocalStandardScaler()],
    )
    return model.fit(history).predict(HORIZON)


def nhits(history: pd.DataFrame) -> pd.DataFrame:
    """Its defaults, with two weeks of input and each window scaled."""
    from neuralforecast import NeuralForecast
    from neuralforecast.models import NHITS

    network = NHITS(HORIZON, 2 * WEEK, scaler_type="robust", alias="prediction")
    model = NeuralForecast([network], freq=1)
    model.fit(history)
    return model.predict()


if __name__ == "__main__":
    forecast = {"mlforecast": mlforecast, "nhits": nhits}[sys.argv[1]]
    answers = forecast(pd.read_csv("history.csv").rename(columns=NAMES))
    answers.rename(columns={new: old for old, new in NAMES.items()}).to_csv(
        "answers.csv", index=False
    )
