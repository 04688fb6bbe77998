"""Targets that stop the run, those that mustn't, and rows that are a series."""

import numpy as np
import pandas as pd
import pytest
from fourfold.cli.main import main
from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold.core.errors import FourfoldError
from fourfold.data.split_signs import series_column
from fourfold.data.splitting import split_notes, split_rows
from fourfold.data.suspects import check_sums, check_wild_values
from fourfold.files.places import Places
from fourfold.params.loading import load_params
from fourfold.params.split import SplitSettings
from fourfold.targets.amount import Amount

ROWS = 400
X, Z, NOISE = np.random.default_rng(0).normal(size=(3, ROWS)).round(3)
DAYS = pd.date_range("2024-01-01", periods=ROWS)
SHUFFLED = np.random.default_rng(1).permutation(ROWS)


@pytest.mark.parametrize("wild", [9999999, -999, 999, -1, 4.2e7])
def test_wild_values_are_named_with_their_lines(bench, wild):
    y = (100 + 5 * X + NOISE).round(2)
    y[[3, 50, 70]] = wild
    with pytest.raises(FourfoldError, match=rf"is {wild:.15g} in 3 row\(s\) \(.*line 5; .*line 52"):
        bench.ingest({"x": X, "y": y})
    assert len(bench.ingest({"x": X, "y": y}, missing=[f"{wild:.15g}"])) == ROWS - 3
    assert len(bench.ingest({"x": X, "y": y}, keep=["y"])) == ROWS


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 1000), st.integers(30, 3000), st.sampled_from([0, 0.5, 0.97]))
def test_a_long_tail_is_not_wild(seed, rows, zeros):
    random = np.random.default_rng(seed)
    y = (100 * random.lognormal(0, 1.5, rows)).round() * (random.random(rows) >= zeros)
    assert check_wild_values(Amount("y"), y, Places([""], y * 0, y * 0)) is None


@pytest.mark.parametrize(
    ("y", "formula"),
    [(X + Z, r"x \+ z"), (X - Z + 7, "x - z"), (np.where(SHUFFLED < 4, 50, Z - X), "z - x")],
)
def test_a_sum_of_other_columns_stops_the_run(bench, y, formula):
    table = {"x": X, "twice": 2 * NOISE, "z": Z, "noise": NOISE, "y": y.round(3)}
    with pytest.raises(FourfoldError, match=f"which is only {formula}, so"):
        bench.ingest(table)
    assert len(bench.ingest(table, keep=["x", "z"]).columns) == 4
    assert len(bench.ingest(table, drop=["z"]).columns) == 3


def test_a_sum_is_found_through_blanks_and_between_dates(bench):
    gappy = np.where(SHUFFLED < 40, np.nan, Z)
    for y in (X + Z, X + np.nan_to_num(gappy)):
        with pytest.raises(FourfoldError, match=r"only x \+ z"):
            check_sums(Amount("y"), y, {"x": X, "z": gappy, "noise": NOISE})
    stay = SHUFFLED % 37
    table = {"came": DAYS, "went": DAYS + pd.to_timedelta(stay, "D"), "y": stay}
    with pytest.raises(FourfoldError, match="only went - came"):
        bench.ingest(table, task="regression")


@pytest.mark.parametrize("y", [X + Z + NOISE / 10, X + Z / 2, X * Z, np.where(NOISE > 2, X + Z, 0)])
def test_a_target_that_only_follows_its_columns_runs(bench, y):
    assert len(bench.ingest({"x": X, "z": Z, "y": y.round(3)})) == ROWS


@pytest.mark.parametrize(("y", "placeholder"), [(X > 0, -1), (X > 0, 0), (X + NOISE, 0)])
def test_placeholders_in_the_test_rows_stop_the_run(bench, y, placeholder):
    part = np.where(SHUFFLED < 100, "test", "train")
    table = {"x": Z, "part": part, "y": np.where(part == "test", placeholder, y)}
    dataset = bench.ingest(table, split={"column": "part"})
    with pytest.raises(FourfoldError, match=f"is '{placeholder}' in all 100 test rows"):
        split_notes(dataset, split_rows(dataset, SplitSettings(column="part")))


def _events():
    """At uneven times and in no order, but with a target that wanders."""
    moments = DAYS[0] + pd.to_timedelta(np.abs(X).cumsum().round(3), "D")
    return moments[SHUFFLED], (np.sin(np.arange(ROWS) / 6) + NOISE / 10)[SHUFFLED]


BIRTHS = pd.Timestamp("1950-01-01") + pd.to_timedelta(np.abs(X * 6000).astype(int), "D")
DATES = {
    "daily": (DAYS, NOISE, True),
    "daily, shuffled": (DAYS[SHUFFLED], NOISE, True),
    "a log, newest first": (_events()[0].sort_values()[::-1], NOISE, True),
    "shops by month": (np.tile(pd.date_range("2020", periods=20, freq="MS"), 20), NOISE, True),
    "events": (*_events(), True),
    "birth dates": (BIRTHS, np.abs(X) + NOISE, False),
    "days of joining": (DAYS[np.random.default_rng(2).integers(60, size=ROWS)], NOISE, False),
}


@pytest.mark.parametrize("case", DATES)
def test_a_series_is_told_from_other_dates(bench, case):
    dates, y, is_series = DATES[case]
    dataset = bench.ingest({"z": Z, "when": [*map(str, dates)], "y": y.round(3)})
    assert series_column(dataset) == ("when" if is_series else None)


def test_add_splits_a_series_by_time_unless_told_not_to(bench, root, capsys):
    source = str(bench.write({"Day": DAYS.date, "x": X, "y": NOISE}))
    assert main(["add", "timed", "--data", source, "--target", "y"]) == 0
    assert "The rows are a series in 'Day'" in capsys.readouterr().out
    assert (
        main(["add", "mixed", "--data", source, "--target", "y", "--set", "split.time=null"]) == 0
    )
    assert [each.split.time for each in load_params(root).pipelines.values()] == ["Day", None]


def test_add_finds_the_column_of_parts_and_so_its_placeholders(bench, root, capsys):
    part = np.where(SHUFFLED < 100, "Test", "Train")
    source = bench.write({"x": Z, "part": part, "y": np.where(part == "Test", -1, X > 0)})
    assert main(["add", "model", "--data", str(source), "--target", "y"]) == 1
    assert "looks like a placeholder" in capsys.readouterr().err
