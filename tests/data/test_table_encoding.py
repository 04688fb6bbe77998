import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold.core.errors import FourfoldError
from fourfold.data.encoder import Encoder
from fourfold.features.scaling import Scale, Scaler
from fourfold.params.encode import EncodePlan

quick = settings(derandomize=True, deadline=None, max_examples=60)
RANDOM = np.random.default_rng(0)
COUNT = 600
TABLE = {
    "age": RANDOM.integers(18, 80, COUNT),
    "rooms": RANDOM.integers(1, 5, COUNT),
    "city": RANDOM.choice(["Oslo", "Lima", "Pune"], COUNT),
    "member": RANDOM.choice(["yes", "no"], COUNT),
    "shop": [f"shop {i % 100 if i > 3 else 'x' * (i + 1)}" for i in range(COUNT)],
    "joined": np.datetime64("2020-01-01") + RANDOM.integers(0, 1000, COUNT),
    "y": RANDOM.normal(50_000, 9000, COUNT).round(2),
}
ROW = {
    "age": 30,
    "rooms": 2,
    "city": "Oslo",
    "member": "yes",
    "shop": "shop 7",
    "joined": "2021-03-04",
}


@pytest.fixture(scope="module")
def learnt(bench):
    return bench.learn(TABLE, encode={"crosses": True})


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        assert first[name].dtype == second[name].dtype
        np.testing.assert_array_equal(first[name], second[name])


def test_features_are_standardised_and_targets_come_back(learnt):
    examples = learnt.encoder.examples(learnt.dataset, np.arange(COUNT))
    np.testing.assert_allclose(examples.inputs["features"].mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(examples.inputs["features"].std(axis=0), 1, atol=1e-4)
    decoded = learnt.encoder.targets[0].decode(examples.truths[0].reshape(-1, 1))
    np.testing.assert_allclose(decoded.ravel(), TABLE["y"], 1e-6)
    layout = learnt.encoder.layout
    assert (layout.categories, layout.category_ids, layout.crosses) == (1, 101, 3)
    assert len(np.unique(examples.inputs["crosses"])) == 4 * 3 + 4 * 2 + 3 * 2


def test_chunks_on_disk_equal_the_rows_in_memory(learnt, tmp_path, monkeypatch):
    rows = RANDOM.permutation(COUNT)
    expected = learnt.encoder.transform(learnt.dataset.take(rows))
    monkeypatch.setattr(learnt.encoder, "chunk_rows", 70)
    assert_same(learnt.encoder.examples(learnt.dataset, rows, tmp_path).inputs, expected)
    assert len(learnt.encoder.examples(learnt.dataset, rows[:0], tmp_path / "none")) == 0


def test_only_the_given_rows_are_learnt_from(bench):
    dataset = bench.ingest({"x": [1, 2, 3, 1000] * 2, "c": [*"aabz"] * 2, "y": [*"uvuvvuvu"]})
    described = [
        each.describe() for each in Encoder.fit(dataset, np.arange(3), EncodePlan()).features
    ]
    assert (described[0]["max"], described[1]["categories"]) == (3, ["a", "b"])


blanks = st.sampled_from([None, "", " ", float("nan")])
numbers = st.floats() | st.integers(-99, 99) | st.integers(-99, 99).map(str) | blanks
records = st.fixed_dictionaries(
    {
        "age": numbers,
        "rooms": numbers,
        "city": st.sampled_from(["Oslo", " lima", "Rome", 7]) | st.text(max_size=3) | blanks,
        "member": st.sampled_from([True, "no", "YES", 0, "maybe"]) | blanks,
        "shop": st.sampled_from(["shop 7", "shop x", "new"]) | blanks,
        "joined": st.dates() | st.dates().map(str) | blanks,
    }
)


@quick
@given(st.lists(records, min_size=1, max_size=4))
def test_every_way_in_gives_the_same_finite_inputs(learnt, rows):
    inputs, layout = learnt.encode(rows), learnt.encoder.layout
    assert np.isfinite(inputs["features"]).all()
    assert 0 <= inputs["categories"].min() <= inputs["categories"].max() < layout.category_ids
    assert 0 <= inputs["crosses"].min() <= inputs["crosses"].max() < layout.cross_ids
    assert_same(
        learnt.encode(pd.DataFrame(rows * 300)),
        {k: np.tile(v, (300, 1)) for k, v in inputs.items()},
    )
    assert_same(learnt.encode(pd.DataFrame(rows)), inputs)
    assert_same(learnt.encode(rows[:1]), {k: v[:1] for k, v in inputs.items()})


def test_unseen_categories_are_counted_but_rare_ones_and_blanks_are_not(learnt):
    rows = [ROW | {"city": city, "shop": "shop x"} for city in ("Rome", "Rome", "OSLO", None)]
    assert learnt.encoder.unseen(learnt.encoder.read(rows)) == {"city": 2}
    assert "shop x" not in learnt.encoder_file.read_text()


def test_null_is_the_same_as_a_blank_cell_even_where_training_had_none(bench, learnt):
    path = bench.write({name: ["" if name in ("age", "city") else ROW[name]] for name in ROW})
    from_file = learnt.encoder.transform(learnt.read_file_rows(path))
    assert_same(learnt.encode([ROW | {"age": None, "city": None}]), from_file)


def test_columns_may_move_and_others_may_join_but_none_may_go(learnt):
    moved = {"extra": 1} | {name.upper(): ROW[name] for name in reversed(ROW)}
    assert_same(learnt.encode(pd.DataFrame([moved])), learnt.encode(ROW))
    for data in (pd.DataFrame([ROW]).drop(columns="city"), [{"age": 1}, {"rooms": 2}]):
        with pytest.raises(FourfoldError, match=r"no columns? 'city'"):
            learnt.encode(data)


def test_a_field_that_only_some_records_lack_is_blank_as_in_json_lines(bench, learnt):
    records = [{name: cell for name, cell in ROW.items() if name != gone} for gone in ROW]
    lines = "".join(json.dumps(record, default=str) + "\n" for record in records)
    expected = learnt.encode([dict.fromkeys(ROW) | record for record in records])
    assert_same(learnt.encode(records), expected)
    from_file = learnt.read_file_rows(bench.write(lines, "rows.jsonl"))
    assert_same(learnt.encoder.transform(from_file), expected)


@pytest.mark.parametrize("cell", ["old", [1], {"a": 1}, 10**400])
def test_a_bad_cell_names_its_field_and_row(learnt, cell):
    with pytest.raises(FourfoldError) as caught:
        learnt.encode([ROW, ROW | {"age": cell}])
    assert (caught.value.field, caught.value.row) == ("age", 1)


finite = st.floats(allow_nan=False, allow_infinity=False)


@quick
@given(st.lists(finite, min_size=1, max_size=30), st.lists(finite, min_size=2), st.booleans())
def test_scaling_is_finite_and_keeps_the_order(training, later, draw_in):
    scaler = Scaler([Scale.fit(np.array(training), draw_in=draw_in)])
    scaled = scaler(np.sort(later)[None])[0].astype(np.float32)
    assert np.isfinite(scaled).all()
    assert (np.diff(scaled) >= 0).all()


def test_an_outlier_does_not_squash_the_other_rows(bench):
    cells = [*RANDOM.normal(size=300).round(3), 1e6, 1e12]
    scaled = (learnt := bench.with_cells(cells)).encode(learnt.table)["features"][:, 0]
    assert scaled[:300].std() > 0.7
    assert scaled[:300].max() < scaled[300] < scaled[301] < 50


def test_being_blank_is_a_feature(bench):
    learnt = bench.with_cells([1, 2, 3, ""] * 10)
    blank, median = learnt.encode([{"x": None, "noise": 0}, {"x": 2, "noise": 0}])["features"]
    assert (blank != median).tolist() == [False, False, True]


def test_a_column_of_sentences_gives_its_telling_words(bench):
    notes = [f"the parcel came {('late', 'early')[i % 2]} on day {i} of it" for i in range(80)]
    learnt = bench.learn({"note": notes, "x": RANDOM.random(80), "y": [0, 1] * 40})
    late, early = learnt.encode([{"note": "Late!", "x": 0}, {"note": "early", "x": 0}])["features"]
    assert (late != early).sum() == 2


def test_one_row_needs_no_heavy_library(learnt):
    script = (
        "import sys, pathlib; from fourfold.data.encoder import Encoder;"
        "encoder = Encoder.load(pathlib.Path(sys.argv[1]));"
        f"rows = encoder.read([{ROW}]); encoder.transform(rows); encoder.unseen(rows);"
        "print(sorted({'pandas', 'duckdb', 'PIL', 'pydantic', 'sklearn'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, learnt.encoder_file]
    assert subprocess.check_output(command, text=True) == "[]\n"
