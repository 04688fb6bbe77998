from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from small_pipelines import build, customers

from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.evaluation.baselines.stored import open_baselines
from fourfold.members.learning import LEARNERS
from fourfold.targets.decision import Decision

STEPS = ("configure", "ingest", "split", "encode", "baselines")


def scores(paths, metric):
    dataset = Dataset.open(paths.ingested)
    (target,), truth = dataset.targets, dataset.truths[0][Split.open(paths.split).test]
    return {
        each.name: target.answers(each.test, truth, Decision()).score(metric)
        for each in open_baselines(paths.baselines / "0")
    }


@pytest.mark.parametrize("name", ["texts", "images"])
def test_the_linear_baseline_learns_texts_and_images(trained_project, name):
    found = scores(PipelinePaths(trained_project, name), "accuracy")
    assert found == {"constant": pytest.approx(1 / 3, abs=0.03), "linear": 1}


def test_trees_find_what_a_line_cannot_among_many_categories_and_blanks(tmp_path):
    random = np.random.default_rng(0)
    shop, size = random.zipf(1.3, 4000) % 400, random.normal(size=4000)
    frame = pd.DataFrame({"shop": [f"shop {each}" for each in shop], "size": size})
    frame["left"] = (shop % 2 == 0) ^ (size > 0)
    frame.loc[::40, "size"] = np.nan
    found = scores(build(tmp_path, frame, steps=STEPS), "roc_auc")
    assert found["constant"] == 0.5
    assert found["linear"] < 0.8 < 0.9 < found["trees"]


def test_dates_and_a_column_of_text_reach_both_baselines(tmp_path):
    random = np.random.default_rng(0)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=1500), "D")
    word = random.choice(["cheap", "dear"], 1500)
    notes = [f"it was a {each} day, number {place % 700}" for place, each in enumerate(word)]
    price = 1e6 + 1e4 * ((day.day_of_week >= 5) + (word == "dear") + random.normal(0, 0.05, 1500))
    frame = pd.DataFrame({"day": day, "note": notes, "price": price})
    paths = build(tmp_path, frame, "price", STEPS, data={"types": {"note": "text"}})
    found = scores(paths, "r2")
    assert found["trees"] > 0.95
    assert found["linear"] > 0.7


def test_a_text_can_predict_a_number(tmp_path):
    words = np.random.default_rng(0).choice(["good", "bad", "the", "film", "was", "so"], (700, 9))
    frame = pd.DataFrame({"review": map(" ".join, words), "stars": (words == "good").sum(1) + 0.5})
    paths = build(tmp_path, frame, "stars", STEPS, data={"text": "review"}, model={"kind": "rnn"})
    assert scores(paths, "r2")["linear"] > 0.6


def test_the_test_rows_labels_reach_no_baseline(tmp_path):
    frame = customers(1500).assign(part=np.resize(["train"] * 3 + ["validation", "test"], 1500))
    spoiled = frame.copy()
    spoiled.loc[frame["part"] == "test", "left"] = np.resize(["yes", "no"], 300)
    outputs = [
        [np.sort(each.test, axis=0) for each in open_baselines(paths.baselines / "0")]
        for paths in (
            build(tmp_path / name, rows, steps=STEPS, split={"column": "part"})
            for name, rows in (("clean", frame), ("spoiled", spoiled))
        )
    ]
    np.testing.assert_allclose(*outputs, atol=1e-6)


def test_large_data_is_sampled_without_losing_a_rare_class(tmp_path, monkeypatch):
    monkeypatch.setitem(LEARNERS, "trees", replace(LEARNERS["trees"], most_rows=100))
    frame = customers(2000)
    frame.loc[:4, "left"] = "rare"
    boosted = open_baselines(build(tmp_path, frame, steps=STEPS).baselines / "0")[-1]
    assert 100 <= boosted.rows <= 102
    assert (boosted.test > 0).all()
