"""A column's conventions come from all of its cells, and hold at prediction."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fourfold.core.errors import FourfoldError
from fourfold.files.dates import iso_date, read_date

AMOUNTS = [i * 1.5 + 1.25 for i in range(30)]
RACE = [f"{m}:{m:02}" for m in range(35, 60)] + [f"1:{m:02}:30" for m in range(25)]


def read(learnt, *cells):
    return learnt.plain(learnt.encoder.read([{"x": c, "noise": 0} for c in cells]))["x"].tolist()


def written(form):
    return [form.format(amount) for amount in AMOUNTS]


@pytest.mark.parametrize(
    ("training", "cell", "value"),
    [
        (RACE, "38:30", 38.5 / 60),
        (RACE, "1:22:30", 1.375),
        ([f"{h}:30" for h in range(8, 18)] + [f"{h}:15:36" for h in range(8, 18)], "9:30", 9.5),
        ([f"{h}:30" for h in range(8, 18)], "09:30:00", 9.5),
        (written("{}M") + written("{}k"), "201k", 201_000),
        (written("{}M") + written("{}k"), "1.5bn", 1.5e9),
        ([*written("{}k"), "900"], "1.2K", 1200),
        (written("{} MB") + written("{} KB"), "2 GB", 2e9),
        ([*written("{} m"), "12"], "19 m", 19),
        ([*written("${}"), "12"], 7, 7),
        (written("{}%"), "80%", 0.8),
        (written("{}%"), 0.1, 0.1),
        (written("{}%"), "0.1", 0.1),
        ([amount / 100 for amount in AMOUNTS], "12%", 0.12),
        (AMOUNTS, "$12", 12),
    ],
)
def test_a_cell_is_read_as_its_column_was(bench, training, cell, value):
    assert read(bench.with_cells(training * 2), cell) == [pytest.approx(value)]


@pytest.mark.parametrize(
    ("training", "cell", "message"),
    [
        (written("{}%"), "10.00", "lacks the %"),
        (written("{}%"), 10.0, "lacks the %"),
        (written("{}%"), "$0.1", "a percentage"),
        (AMOUNTS, "12%", "differs from training's"),
        (AMOUNTS, "1:30", "differs from training's"),
        (written("${}"), "¥12", r"number, in \$"),
        (RACE[:25], "1:22:30", "as in 1:30"),
        (RACE[25:], "38:30", "in hours"),
        ([f"1 Jan 2024 {h}:00 IST" for h in range(20)], "1 Jan 2024 3:00 GMT", "in IST"),
    ],
)
def test_prediction_refuses_a_cell_in_another_form(bench, training, cell, message):
    learnt = bench.with_cells(training * 2)
    with pytest.raises(FourfoldError, match=message):
        read(learnt, cell)
    with pytest.raises(FourfoldError, match=message):
        learnt.encoder.read(pd.DataFrame({"x": [cell], "noise": [0]}))
    with pytest.raises(FourfoldError, match=message):
        learnt.read_file(bench.write({"x": [cell], "noise": [0]}))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (written("${}") + written("¥{}"), r"line 32: '¥1.25' .* currency from '\$1.25'"),
        ([*written("{}%"), "12"], "'12' .* unit from '1.25%'"),
        ([*RACE, "45"], "'45' .* unit from"),
        (AMOUNTS * 2 + ["high", "low"] * 3, "'high' in column 'x' is not a number, nor are 'low'"),
        (AMOUNTS + ["high"] * 40, "'high' in column 'x' is not a number"),
        ([f"15/06/{year}" for year in range(25, 60)], r"'15/06/59' .* data\.latest_year"),
        ([f"15/06/{year:02}" for year in range(100)], r"data\.latest_year"),
        (["1 Jan 2024 3:00 IST", "1 Jan 2024 4:00 GMT"] * 10, "time zone"),
    ],
)
def test_cells_that_disagree_or_leave_it_open_stop_the_run(bench, cells, message):
    with pytest.raises(FourfoldError, match=message):
        bench.with_cells(cells)


def test_words_for_no_value_are_blanks(bench):
    table = bench.with_cells([*AMOUNTS, "NA", "Not available", "refused"]).table
    assert table["x"].isna().sum() == 3


@pytest.mark.parametrize(
    ("years", "settings"),
    [
        (range(1950, 2000), {}),
        (range(1931, 2008), {}),
        (range(2005, 2031), {}),
        (range(1925, 1960), {"latest_year": 2000}),
        (range(2025, 2060), {"latest_year": 2099}),
    ],
)
@pytest.mark.parametrize("form", ["15/06/{:02}", "15-Jun-{:02}", "15.06.{:02} 00:00"])
def test_the_century_comes_from_the_column(bench, years, settings, form):
    cells = [form.format(year % 100) for year in years]
    learnt, dates = bench.with_cells(cells, **settings), [f"{year}-06-15" for year in years]
    assert learnt.table["x"].tolist() == dates
    assert [read(learnt, cell)[0] for cell in cells] == dates


def test_two_digits_at_prediction_follow_trainings_four(bench):
    learnt = bench.with_cells([f"{year}-06-15" for year in range(1940, 2000)])
    assert read(learnt, "15/06/45", "15/06/03") == ["1945-06-15", "2003-06-15"]


@pytest.mark.parametrize(
    ("cell", "utc"),
    [
        ("Wed Jan 31 2024 10:00:00 GMT+0100", "09:00:00"),
        ("Wed Jan 31 2024 10:00:00 GMT+0100 (Central European Standard Time)", "09:00:00"),
        ("Wed Jan 31 10:00:00 EST 2024", "15:00:00"),
        ("Wed Jan 31 10:00:00 +0000 2024", "10:00:00"),
        ("Wed, 31 Jan 2024 10:00:00 -0330", "13:30:00"),
        ("2024-01-31 10:00 EST", "15:00:00"),
        ("1/31/2024 10:00 AM PST", "18:00:00"),
        ("1/31/2024 1:00 PM", "13:00:00"),
        ("31 Jan 2024 10:00 UTC+5:30", "04:30:00"),
        ("2024-01-31 10:00:00.123 +0100", "09:00:00.123000"),
        ("10:00 Jan 31 2024", "10:00:00"),
    ],
)
def test_time_zones(cell, utc):
    reading = read_date(cell)
    assert iso_date(reading.usual or reading.other) == f"2024-01-31T{utc}"


@pytest.mark.parametrize("settings", [{}, {"types": {"x": "category"}}])
@pytest.mark.parametrize(
    "cells",
    [
        ["042", "0042", "42", "414"],
        ["NA", "EU", "None", ""],
        ["NA", "Europe", "Asia", ""],
        ["Na", "K", "Cl"],
    ],
)
def test_cells_that_differ_stay_different(bench, cells, settings):
    learnt = bench.with_cells(cells * 10, **settings)
    assert learnt.table["x"].fillna("").tolist() == cells * 10
    rows = learnt.read_file_rows(bench.write({"x": cells, "noise": [0] * len(cells)}))
    assert len(np.unique(learnt.encoder.transform(rows)["features"], axis=0)) == len(cells)
    assert learnt.encoder.unseen(rows) == {}


def test_values_far_outside_training_are_counted(bench):
    def unseen(learnt, cells):
        return learnt.encoder.unseen(learnt.encoder.read([{"x": c, "noise": 0} for c in cells]))

    assert unseen(bench.with_cells(AMOUNTS), [0, 60, None, 1000, -500]) == {"x": 2}
    dated = bench.with_cells([f"2024-01-{day:02}" for day in range(1, 29)])
    assert unseen(dated, ["2024-06-01", "1924-01-05"]) == {"x": 1}


def test_percentages_pass_from_one_models_column_to_anothers(bench):
    small, large = (bench.with_cells(written(form)).encoder.features[0] for form in ("{}%", "9{}%"))
    fractions = np.array([9.1125, np.nan, 1e-7])
    np.testing.assert_allclose(small.read(large.unread(fractions)), fractions, rtol=1e-15)


def repeated(sizes, first=0):
    return np.repeat(np.arange(len(sizes)) + first, sizes)


@pytest.mark.parametrize("name", ["students_in_class", "score"])
@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.random.default_rng(0).poisson(1.2, 600), "regression"),
        (np.random.default_rng(0).poisson(26, 600), "regression"),
        (repeated([20, 163, 1457, 2198, 880, 175, 5], 3), "regression"),
        (repeated([90, 40, 70, 200, 500], 1), "regression"),
        (repeated([60] * 10), "multiclass"),
        (repeated([360, 490, 60, 5, 16, 30, 35, 200, 12], 1), "multiclass"),
        (repeated(np.random.default_rng(0).integers(35, 190, 77)), "multiclass"),
        (np.repeat([200, 301, 404, 500], [400, 100, 50, 10]), "multiclass"),
    ],
)
def test_the_task_comes_from_the_values_alone(bench, name, values, task):
    noise = np.random.default_rng(0).normal(size=len(values))
    dataset = bench.ingest({"x": noise, name: values}, target=name)
    assert dataset.targets[0].task == task
    if len(set(values)) <= 10:
        other = "classification" if task == "regression" else "regression"
        assert f"--task {other}" in dataset.profile["notes"][0]


def test_a_new_class_is_reported_with_its_rows(bench):
    table = {"x": AMOUNTS, "y": ["yes", "no"] * 14 + ["maybe"] * 2}
    with pytest.raises(FourfoldError, match=r"'maybe' in 2 row\(s\) \(table.csv, line 30; "):
        bench.ingest(table, positive="yes")


@pytest.mark.parametrize("kind", [np.float32, np.int32])
def test_deep_images_share_one_scale(bench, tmp_path, kind):
    def tiff(level):
        Image.fromarray(np.full((8, 8), level, kind)).save(content := io.BytesIO(), "TIFF")
        return content.getvalue()

    levels = {"a/0": -20_000, "a/1": 200, "b/2": 20_000, "b/3": 90_000}
    for name, level in levels.items():
        (path := tmp_path / f"{name}.tiff").parent.mkdir(exist_ok=True)
        path.write_bytes(tiff(level))
    learnt = bench.learn(tmp_path, "image", target=None)
    assert learnt.pixels[:, 0, 0, 0].tolist() == [0, 47, 93, 255]
    assert learnt.encode([tiff(200), tiff(900)])["pixels"][:, 0, 0, 0].tolist() == [47, 48]


def test_long_ids_stay_apart(bench, tmp_path):
    shops = pd.array([2**62 + n % 6 for n in range(59)] + [None], "Int64")
    frame = pd.DataFrame({"shop": shops, "noise": AMOUNTS * 2, "y": [0, 1, 1, 0, 1] * 12})
    frame.to_parquet(path := tmp_path / "shops.parquet")
    learnt = bench.learn(path)
    assert learnt.table["shop"][:6].tolist() == [str(2**62 + n) for n in range(6)]
    assert learnt.encoder.unseen(learnt.encoder.read(frame)) == {}


@pytest.mark.parametrize(
    ("cells", "unit"), [(RACE[10:40], "in hours"), (written("{}%"), "as a fraction"), (AMOUNTS, "")]
)
def test_the_run_says_what_a_predicted_amount_counts(bench, cells, unit):
    notes = bench.ingest({"x": np.random.default_rng(0).random(30), "y": cells}).profile["notes"]
    expected = [f"The target 'y' is predicted and scored {unit}"] * bool(unit)
    assert [note.partition(":")[0] for note in notes] == expected
