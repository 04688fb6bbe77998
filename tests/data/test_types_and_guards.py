import numpy as np
import pytest

from fourfold.core.errors import FourfoldError, SettingError
from fourfold.data.profile import summary

RANDOM = np.random.default_rng(1)
NOISE = RANDOM.normal(size=60).round(3)
AMOUNTS = [f"{i * 1.5 + 0.25}" for i in range(30)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", "   ", "NA", "?", "#DIV/0!", "inf", "3"], [1.5, *[np.nan] * 5, 3]),
        (["12%", "7.5%", "100%"], [0.12, 0.075, 1]),
        (["(1,200.50)", "-$3", "$ 4", "\u22125"], [-1200.5, -3, 4, -5]),
        (["1,23,456", "1,000", "12"], [123456, 1000, 12]),
        (["12 kg", "7.5 kg", "9kg", "3"], [12, 7.5, 9, 3]),
        (["1:30", "12:15 AM", "6:00 pm"], [1.5, 0.25, 18]),
        (["１２", "3"], [12, 3]),
        ([*AMOUNTS, "refused"], [*map(float, AMOUNTS), np.nan]),
    ],
)
def test_numbers_as_people_write_them(bench, cells, values):
    learnt = bench.with_cells(cells * 2)
    np.testing.assert_allclose(learnt.table["x"], values * 2)
    np.testing.assert_allclose(
        learnt.encoder.read([{"x": c, "noise": 0} for c in cells])["x"], values
    )


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", ["00501", "10001", "02134"], "category"),
        ("store_id", ["7", "12", "31"], "category"),
        ("x", ["0", "1", "2", "3+"], "category"),
        ("x", ["1.2.10", "1.3.11", "2.0.10"], "category"),
        ("x", [*AMOUNTS, *AMOUNTS, "V27", "E888"], "category"),
        ("x", ["Y", "n", ""], "boolean"),
        ("x", ["2024-01", "2024-02", "2023-12"], "date"),
        ("x", ["45000", "45010", "45020"], "number"),
        ("sales to date", ["45000", "45010", "45020"], "number"),
        ("OrderDate", ["45000", "45010", "45020"], "date"),
    ],
)
def test_inferred_types(bench, name, cells, kind):
    assert bench.with_cells(cells * 10, name).dataset.columns[0].type == kind


def test_spellings_of_a_category_merge_unless_they_are_codes(bench):
    assert set(bench.with_cells(["Oslo", "Oslo", " OSLO ", "Lima"] * 5).table["x"]) == {
        "Oslo",
        "Lima",
    }
    assert bench.with_cells([*"abcdefghijABCD"] * 3).table["x"].nunique() == 14


def test_stated_types_and_markers_win(bench):
    learnt = bench.with_cells([1, 2, -999] * 10, types={"X": "category"})
    assert learnt.decisions["x"] == "category, 3 values"
    learnt = bench.with_cells([1, 2, -999] * 10, missing=[-999])
    assert learnt.table["x"].isna().sum() == 10
    assert np.isnan(learnt.encoder.read({"x": -999, "noise": 0})["x"][0])


def test_an_ambiguous_date_needs_a_setting_which_prediction_remembers(bench):
    cells = ["01/02/2024", "03/04/2024"] * 10
    with pytest.raises(FourfoldError, match=r"line 2: '01/02/2024'.*data\.day_first"):
        bench.with_cells(cells)
    learnt = bench.with_cells(cells, day_first=True)
    assert (
        learnt.plain(learnt.encoder.read({"x": "05/06/2024", "noise": 0}))["x"][0] == "2024-06-05"
    )
    with pytest.raises(FourfoldError, match="day or the month first"):
        bench.with_cells(["2024-01-02", "2024-03-04"] * 10).encode({"x": "05/06/2024", "noise": 0})


def test_an_ambiguous_number_is_settled_by_the_file_or_refused(bench):
    def table(other):
        return "x;z;y\n" + "".join(f"1.{200 + i};{other(i)};{i % 2}\n" for i in range(12))

    assert bench.learn(table(lambda i: f"{i},5")).table["x"][0] == 1200
    assert bench.learn(table(lambda i: f"{i}.5")).table["x"][0] == 1.2
    assert bench.learn(table(str), decimal=",").table["x"][0] == 1200
    with pytest.raises(FourfoldError, match=r"could be 1.2 or 1200. Set data\.decimal"):
        bench.learn(table(str))
    with pytest.raises(FourfoldError, match=r"could be 1234 or 1\.234"):
        bench.with_cells(AMOUNTS).encode({"x": "1,234", "noise": 0})


def test_prediction_never_guesses_a_type_again(bench):
    learnt = bench.with_cells(["007", "012", "A12"] * 10)
    rows = learnt.read_file_rows(bench.write("x,noise\n007,1\n"))
    assert learnt.encoder.unseen(rows) == {}
    assert learnt.encoder.unseen(learnt.encoder.read({"x": 7.0, "noise": 1})) == {}


def test_identifiers_and_constants_are_left_out_and_named(bench):
    learnt = bench.learn(
        {
            "": range(60),
            "serial": RANDOM.permutation(60) + 500,
            "CustomerId": RANDOM.choice(10**8, 60),
            "name": [f"Person {chr(65 + i % 26)}{i}" for i in range(60)],
            "same": [1] * 60,
            "blank": [""] * 60,
            "ticked": ["x", "", ""] * 20,
            "income": RANDOM.choice(10**6, 60),
            "year": range(1960, 2020),
            "y": [0, 1] * 30,
        }
    )
    assert list(learnt.table) == ["ticked", "income", "year"]
    said = " ".join(summary(learnt.dataset.profile))
    assert "'column1', 'serial', 'CustomerId', 'name': identifies rows" in said
    assert "'same': constant" in said


def test_a_kept_constant_column_encodes_to_finite_numbers(bench):
    learnt = bench.with_cells([5] * 20, keep=["x"])
    assert np.abs(learnt.encode([{"x": 5, "noise": 0}, {"x": 9, "noise": 0}])["features"]).max() < 2


CLASSES = RANDOM.integers(0, 2, 60)
PRICES = RANDOM.lognormal(5, 1, 60).round(2)


@pytest.mark.parametrize(
    ("copy", "target"),
    [
        (CLASSES, CLASSES),
        (1 - CLASSES, CLASSES),
        (np.where(CLASSES, "gone", "here"), CLASSES),
        (np.where(CLASSES, NOISE.astype(str), ""), CLASSES),
        (np.where(np.arange(60) % 7, CLASSES.astype(str), ""), CLASSES),
        (PRICES * 1.2, PRICES),
        (-np.log(PRICES), PRICES),
        (PRICES.round(), PRICES),
        (NOISE * 2 + 9, (NOISE * 2 + 9).round()),
    ],
)
def test_the_target_again_stops_the_run(bench, copy, target):
    table = {"copy": copy, "noise": NOISE, "y": target}
    with pytest.raises(SettingError, match=r"'copy'.*drop: \[\"copy\"\].*keep: \[\"copy\"\]"):
        bench.ingest(table)
    assert list(bench.learn(table, drop=["copy"]).table) == ["noise"]
    assert list(bench.learn(table, keep=["copy"]).table) == ["copy", "noise"]


def test_a_strong_predictor_is_no_leak(bench):
    assert len(bench.ingest({"x": CLASSES + NOISE / 100, "y": CLASSES})) == 60
    assert len(bench.ingest({"x": NOISE, "y": (NOISE * 2 + 9).round()}, task="regression")) == 60
    assert len(bench.ingest({"x": PRICES * (1 + NOISE / 10), "y": PRICES})) == 60


@pytest.mark.parametrize(
    ("labels", "settings", "classes"),
    [
        (["yes", "no", "no", "no ", "No", "yes"], {}, ["no", "yes"]),
        (["true", "false", "false"], {}, ["false", "true"]),
        ([3, 5, 9], {}, [3, 5, 9]),
        (["1.0", "0", "0"], {}, [0, 1]),
        (["bad", "good", "good"], {}, ["good", "bad"]),
        (["bad", "good", "good"], {"positive": "Good"}, ["bad", "good"]),
        (["yes", "no", "no"], {"positive": False}, ["yes", "no"]),
        (["EU", "NA", "APAC"], {}, ["APAC", "EU", "NA"]),
        ([3, 5, 9], {"task": "regression"}, []),
        ([0.5, 1.5, 2], {"task": "classification"}, [0.5, 1.5, 2.0]),
        (["$1,200.50", "$3", "$40"], {}, []),
    ],
)
def test_classes_are_the_users_own_labels(bench, labels, settings, classes):
    found = (
        bench.ingest({"x": NOISE, "y": labels * (60 // len(labels))}, **settings).targets[0].classes
    )
    assert [(label, type(label)) for label in found] == [(c, type(c)) for c in classes]


def test_many_even_classes_are_told_from_counts(bench):
    noise = RANDOM.normal(size=2000)
    assert bench.ingest({"x": noise, "y": np.arange(2000) % 100}).targets[0].task == "multiclass"
    assert bench.ingest({"x": noise, "y": RANDOM.poisson(8, 2000)}).targets[0].task == "regression"


def test_the_profile_counts_rows_with_no_target(bench):
    dataset = bench.ingest({"x": [1.5, 1.5, "", 4, 5, 6], "y": ["a", "a", "b", "", "NA", "b"]})
    profile = dataset.profile
    assert profile["rows"] == {"read": 6, "used": 4, "left_out": {"no target": 2}}
    assert dataset.places.brief().tolist() == [2, 3, 4, 7]
    assert (profile["duplicates"], profile["columns"][0]["missing"]) == (1, 0.25)
    assert profile["targets"][0]["classes"] == [
        {"label": "a", "rows": 2},
        {"label": "b", "rows": 2},
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "prise"}, "Did you mean 'price'"),
        ({"target": None}, "must name the column"),
        ({"drop": ["nope"]}, "data.drop names 'nope'"),
        ({"drop": ["y"]}, "lists the target"),
        ({"drop": ["price"]}, "No column is left"),
        ({"positive": "maybe"}, "not a class"),
        ({"task": "regression"}, "line 2: 'a' in column 'y' is not a number"),
        ({"encoding": "klingon"}, "no character set"),
    ],
)
def test_settings_that_miss_the_data(bench, settings, message):
    with pytest.raises(FourfoldError, match=message):
        bench.ingest({"price": PRICES, "y": ["a", "b"] * 30}, **settings)
