import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from fourfold.core.errors import FourfoldError
from fourfold.params.evaluate import EvaluateSettings
from fourfold.targets.decision import Decision
from fourfold.targets.judging import Judge
from fourfold.targets.tags import Tags

SETS = [
    ["red"],
    ["red", "sweet"],
    ["dry", "red", "oak aged"],
    ["sweet"],
    ["dry", "sweet"],
    ["dry"],
] * 5
X = np.random.default_rng(0).random(len(SETS)).round(4)
SPELLINGS = {
    "semicolons": ";".join,
    "commas": ", ".join,
    "bars": " | ".join,
    "JSON": json.dumps,
    "Python": str,
    "DuckDB": lambda tags: f"[{', '.join(tags)}]",
}


def tags_of(dataset):
    [target], [truth] = dataset.targets, dataset.truths
    return [sorted(filter(None, cell.split(";"))) for cell in target.written(truth)]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_tags_are_found_however_they_are_written(bench, spelling):
    dataset = bench.ingest({"x": X, "y": [SPELLINGS[spelling](tags) for tags in SETS]})
    assert tags_of(dataset) == [sorted(tags) for tags in SETS]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_lists_in_typed_files(bench, tmp_path, suffix):
    frame, path = pd.DataFrame({"x": [[x, -x] for x in X], "y": SETS}), tmp_path / f"rows.{suffix}"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_json(
        path, orient="records", lines=True
    )
    dataset = bench.ingest(path)
    assert tags_of(dataset) == [sorted(tags) for tags in SETS]
    np.testing.assert_allclose(dataset.read()["x"], np.c_[X, -X])


@pytest.mark.parametrize(("unknown", "none"), [("", "[]"), ("NA", "")])
def test_a_blank_is_no_tag_unless_the_column_has_lists_to_say_that(bench, unknown, none):
    cells = ["a;B", unknown, none, "b; b", "A", "a"]
    dataset = bench.ingest({"x": X[:6], "y": cells}, task="tags")
    assert dataset.profile["notes"][0].startswith("1 row(s) have no tag in 'y'.")
    assert dataset.profile["rows"]["left_out"] == {"no target": 1}
    assert tags_of(dataset) == [["a", "b"], [], ["b"], ["a"], ["a"]]


@pytest.mark.parametrize(
    "cells",
    [
        ["Paris, France", "Lyon, France", "Oslo, Norway"],
        ["red, small", "red, large", "blue, small", "blue, large", "green, small", "green, large"],
        ["yes", "no", "yes, but late"],
        ["[low]", "[high]", "[none]"],
    ],
)
def test_classes_with_marks_in_them_stay_classes(bench, cells):
    [target] = bench.ingest({"x": X, "y": (cells * 10)[: len(X)]}).targets
    assert (target.task, len(target.classes)) == ("multiclass", len(cells))


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.integers(0, 1000), st.integers(20, 200), st.integers(2, 6))
def test_scores_of_tags_are_scikit_learns(seed, rows, width):
    random = np.random.default_rng(seed)
    truth = (random.random((rows, width)) < 0.4).astype(np.int8)
    truth[:2] = [[0], [1]]
    scores = (truth + random.normal(0, 0.6, truth.shape)).clip(0.01, 0.99)
    answers = Tags("y", [*"abcdef"[:width]]).answers(scores, truth, Decision())
    expected = {
        "micro_f1": metrics.f1_score(truth, scores > 0.5, average="micro"),
        "macro_f1": metrics.f1_score(truth, scores > 0.5, average="macro"),
        "accuracy": metrics.accuracy_score(truth, scores > 0.5),
        "roc_auc": metrics.roc_auc_score(truth, scores),
        "average_precision": metrics.average_precision_score(truth, scores),
    }
    assert {name: answers.score(name) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("goal", ["micro_f1", "macro_f1"])
def test_thresholds_chosen_on_held_out_rows_beat_one_half(goal):
    random = np.random.default_rng(0)
    chances = random.beta(0.6, [2, 4, 8], (8000, 3))
    truth = (random.random(chances.shape) < chances).astype(np.int8)
    judge = Judge(Tags("y", [*"abc"]), EvaluateSettings(metric=goal))
    decision = Decision.from_json(judge.decide(chances[:4000], truth[:4000]).to_json())
    chosen, halved = (
        judge.answers(d, chances[4000:], truth[4000:]) for d in (decision, Decision())
    )
    assert chosen.score(goal) > halved.score(goal) + 0.08
    assert (len({tag.threshold for tag in decision.tags}) > 1) == (goal == "macro_f1")


def test_a_vector_is_read_alike_from_any_form(bench):
    learnt = bench.with_cells([json.dumps([x, 2 * x, 1]) for x in X[:-1]] + [""])
    assert learnt.decisions["x"] == "vector of 3 numbers"
    forms = [[0.5, 1, 1], np.array([0.5, 1, 1]), "[0.5, 1, 1]", "[ 0.5\n 1.  1. ]"]
    rows = [{"x": form, "noise": 0} for form in forms]
    for data in (rows, pd.DataFrame(rows * 100)):
        features = learnt.encode(data)["features"]
        assert features.shape[1] == 5  # the noise, three numbers, and whether they are blank
        assert (features == features[0]).all()
    assert np.isfinite(learnt.encode([{"x": None, "noise": 0}])["features"]).all()
    with pytest.raises(FourfoldError, match=r"Row 2: '\[1, 2\]' in column 'x' is not a list of 3"):
        learnt.encode([rows[0], {"x": [1, 2], "noise": 0}])


def test_a_vector_of_another_length_is_named_by_its_line(bench):
    cells = [json.dumps([x, x]) for x in X]
    with pytest.raises(FourfoldError, match=r"line 9: .* is not a list of 2 numbers"):
        bench.with_cells([*cells[:7], "[1, 2, 3]", *cells[8:]])


def test_a_model_of_one_vector_takes_a_matrix_or_a_record(bench):
    learnt = bench.learn({"x": [json.dumps([x, -x]) for x in X], "y": [0, 1] * 15})
    forms = [np.array([[1, 2]]), np.array([1, 2]), [[1, 2]], {"x": [1, 2]}, {"x": [[1, 2]]}]
    assert all(learnt.encoder.read(form)["x"].tolist() == [[1, 2]] for form in forms)


def test_targets_whose_answers_would_share_a_name_are_refused(bench):
    with pytest.raises(FourfoldError, match="two answers the name 'prediction_y_low'"):
        bench.ingest({"x": X, "y": X[::-1], "y_low": X[::-1] ** 2}, target=["y", "y_low"])
