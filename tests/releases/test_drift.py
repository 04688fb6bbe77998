import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_pipelines import build

from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.encoder import Encoder
from fourfold.evaluation.drift import Bins, Reference, Watch
from fourfold.params.encode import EncodePlan

pytestmark = pytest.mark.xdist_group("drift")


def orders(rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": random.lognormal(size=rows),
            "refund": random.exponential(size=rows) * (random.random(rows) < 0.3),
            "age": np.where(random.random(rows) < 0.1, np.nan, random.integers(18, 80, rows)),
            "shop": [f"shop {each}" for each in random.zipf(1.4, rows) % 60],
            "gift": random.choice(["yes", "no"], rows, p=[0.03, 0.97]),
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(99, size=rows), "D"),
            "left": random.choice(["yes", "no"], rows),
        }
    )


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    paths = build(tmp_path_factory.mktemp("drift"), orders(600, 0), steps=("configure", "ingest"))
    dataset = Dataset.open(paths.ingested)
    Reference.fit(dataset, np.arange(600)).save(paths.root / "reference.json")
    encoder = Encoder.fit(dataset, np.arange(600), EncodePlan())
    return Reference.load(paths.root / "reference.json"), encoder


def alarms(reference, *chunks):
    stored, encoder = reference
    watch = Watch(stored, encoder.features)
    for chunk in chunks:
        watch.observe(encoder.read(chunk))
    return {shift.column for shift in watch.shifts() if shift.drifted}


@pytest.mark.parametrize("rows", [0, 1, 8, 50, 400, 10_000])
def test_files_from_the_training_distribution_raise_no_alarm(reference, rows):
    assert not any(alarms(reference, orders(rows, seed)) for seed in range(1, 41))


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("amount", lambda values: values * 2.5),
        ("refund", lambda values: values + 0.01),
        ("refund", lambda values: values * 0),
        ("age", lambda values: values.where(values.index % 2 == 0)),
        ("shop", lambda values: values.where(values.index % 2 == 0, "a new shop")),
        ("gift", lambda values: values.where(values.index % 3 > 0, "yes")),
        ("day", lambda values: values.where(values.index % 2 == 0)),
    ],
)
def test_a_shift_is_pinned_on_its_column(reference, column, change):
    rows = orders(300, 1)
    rows[column] = change(rows[column])
    assert alarms(reference, rows[:100], rows[100:]) == {column}


def test_later_dates_are_no_drift(reference):
    rows = orders(500, 1)
    assert not alarms(reference, rows.assign(day=rows["day"] + pd.Timedelta(days=400)))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("texts", lambda raw: [text[::-1].replace("a", "q") for text in raw]),
        ("images", lambda raw: raw // 2),
    ],
)
def test_other_words_and_darker_pictures_are_drift(trained_project, name, change):
    paths = PipelinePaths(trained_project, name)
    dataset, encoder = Dataset.open(paths.ingested), Encoder.load(paths.bundle / "encoder.json")
    (feature,), rows = dataset.features, np.arange(len(dataset))
    reference = Reference.fit(dataset, rows[::2]), encoder
    new = dataset.take(rows[1::2])[feature.name]
    new = new.tolist() if name == "texts" else new
    assert not alarms(reference, new)
    assert alarms(reference, change(new))


NUMBERS = st.lists(st.floats(-1e300, 1e300) | st.sampled_from([0.0, 1.0, np.nan]), max_size=30)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(NUMBERS, NUMBERS)
def test_every_row_falls_in_one_named_bin(before, after):
    bins = Bins.fit("size", "value", pd.Series(before, dtype=float))
    counts = bins.count(pd.Series(after, dtype=float))
    assert (counts.sum(), len(counts)) == (len(after), len(bins.names))
