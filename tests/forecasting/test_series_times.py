"""Steps, seasons and windows, as they come from the data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_series import divided, forecasting, sales
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from fourfold.core.errors import FourfoldError
from fourfold.evaluation.baselines import classical
from fourfold.forecasting.clock import Clock
from fourfold.forecasting.covariates import Covariates
from fourfold.forecasting.design import Design
from fourfold.forecasting.panel import Panel, Subject
from fourfold.forecasting.windows import Windows


def series(times, period=5):
    steps = np.arange(len(times))
    noise = np.random.default_rng(0).normal(0, 0.1, len(times))
    return pd.DataFrame({"t": times, "y": 10 + np.sin(2 * np.pi * steps / period) + noise})


def dates(step, count, start="2015-01-01", **options):
    return pd.date_range(start, periods=count, freq=step, **options)


@pytest.mark.parametrize(
    ("times", "season", "following"),
    [
        (dates("MS", 60), 12, "2020-01-01"),
        (dates("ME", 61), 12, "2020-02-29"),
        (dates("QS", 40), 4, "2025-01-01"),
        (dates("MS", 60).strftime("%Y%m"), 12, "202001"),
        (dates("W-SAT", 157), 52, "2018-01-06"),
        (dates("B", 102), 5, "2015-05-25"),
        (dates("D", 59).strftime("%Y%m%d"), 7, "2015-03-01"),
        (dates("D", 59).strftime("%d/%m/%Y"), 7, "2015-03-01"),
        (dates("D", 120, tz="Europe/Oslo"), 7, "2015-05-01"),
        (dates("15min", 960), 96, "2015-01-11 00:00:00"),
        (dates("h", 240).strftime("%d %b %Y %H:%M"), 24, "2015-01-11 00:00:00"),
        (np.arange(200) * 10 + 5, 5, "2005"),
    ],
    ids=range(12),
)
def test_the_step_and_the_season_come_from_the_data(tmp_path, times, season, following):
    history = divided(tmp_path, series(times).sample(frac=1, random_state=0))
    assert (np.diff(history.panel.ticks) == 1).all()
    assert history.design.season == season
    assert history.design.subject.clock.shown(history.periods.end) == following


@pytest.mark.parametrize("has_zone", [True, False])
def test_the_clocks_going_back_are_no_second_row(tmp_path, has_zone):
    times = dates("h", 400, "2023-10-20", tz="Europe/Berlin")
    history = divided(tmp_path, series(times if has_zone else times.tz_localize(None)))
    assert len(history.panel) == (400 if has_zone else 399)
    assert (np.diff(history.panel.ticks) == 1).all()


def test_a_random_walk_has_no_season(tmp_path):
    walk = np.random.default_rng(1).normal(size=600).cumsum()
    assert divided(tmp_path, pd.DataFrame({"t": range(600), "y": walk})).design.season == 1


@pytest.mark.parametrize("gaps", ["unknown", "zero"])
def test_days_without_a_row(tmp_path, gaps):
    frame = series(dates("D", 100)).drop([10, 11, 40])
    panel = divided(tmp_path, frame, gaps=gaps).panel
    assert np.ptp(panel.ticks) == 99
    assert np.flatnonzero(panel.values == 0).tolist() == ([10, 11, 40] if gaps == "zero" else [])


@pytest.mark.parametrize(
    ("frame", "forecast", "words"),
    [
        (series([*range(50), 7]), {}, r"line 52.* second row for the series at 7, .*line 9"),
        (series(range(30)), {"horizon": 12}, "needs 36 values or more, and the longest has 30"),
        (series(np.random.default_rng(0).random(99).cumsum()), {}, "has no regular step"),
        (series(["spring", "autumn"] * 30), {}, "neither dates nor numbers"),
        (series(range(50)), {"time": "tt"}, "names 'tt', which is not a column"),
        (series(range(50)), {"known": ["y"]}, "which is the target"),
    ],
    ids=range(6),
)
def test_what_cannot_be_forecast_is_named(tmp_path, frame, forecast, words):
    with pytest.raises(FourfoldError, match=words):
        divided(tmp_path, frame, **forecast)


def test_a_setting_that_a_forecast_ignores_is_refused(tmp_path):
    with pytest.raises(FourfoldError, match=r"train\.folds.* has no effect on a forecast"):
        forecasting(tmp_path, sales(), train={"folds": 3})


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([1, 4, 7]), st.integers(1, 9), st.integers(5, 50))
def test_later_values_change_no_earlier_window(seed, season, horizon, now):
    random = np.random.default_rng(seed)
    numbers, ticks = np.nonzero(random.random((3, 60)) < 0.8)
    subject = Subject("y", "t", ["s"], [], horizon, "unknown", Clock("number"))
    design = Design(subject, season, 0, 4 * season, [], ["x"], [])
    values, past = random.normal(size=len(ticks)), random.normal(size=(len(ticks) + 1, 1))
    nothing, origins = np.zeros((len(past), 0)), np.flatnonzero(ticks <= now)

    def seen(values, past):
        panel = Panel(numbers, ticks, values, np.arange(len(ticks)))
        windows = Windows(panel, Covariates(nothing, past, nothing), design)
        cut = windows.cut(origins)
        return [*cut.inputs.values(), cut.base, cut.scale, windows.mase_scales(origins)]

    later = 1000.0 * (ticks > now)
    changed = seen(values + later, past + np.append(later, 0)[:, None])
    for before, after in zip(seen(values, past), changed, strict=True):
        np.testing.assert_array_equal(before, after)


def test_rolled_ets_forecasts_are_the_librarys_own():
    values = series(range(130), 7)["y"].to_numpy() + np.arange(130) / 20
    ours = classical._forecasts(values, np.array([99, 120]), 7, 10)
    known = values[:100]
    form = {"trend": "add", "damped_trend": True, "seasonal": "add", "seasonal_periods": 7}
    standard = pd.Series((known - known.mean()) / known.std())
    fit = ETSModel(standard, **form, initialization_method="heuristic").fit(disp=False)
    np.testing.assert_allclose(ours[0], fit.forecast(10) * known.std() + known.mean(), rtol=1e-4)
    np.testing.assert_allclose(ours[1, :9], values[121:], atol=0.5)
