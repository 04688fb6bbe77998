import re
import shutil

import numpy as np
import pandas as pd
import pytest
from fourfold.cli.main import main
from fourfold.tasks.baselines import baselines
from fourfold.tasks.blend import blend
from fourfold.tasks.evaluate import evaluate
from sklearn import metrics as reference
from small_pipelines import build, customers

import fourfold
from fourfold.core.disk import digest, read_json
from fourfold.core.paths import PipelinePaths
from fourfold.evaluation.report.prose import learning_note
from fourfold.evaluation.results import results_table, summary_markdown

NAMES = ["table", "values", "texts", "images"]


@pytest.mark.parametrize("name", ["table", "values", "texts"])
def test_the_scores_are_those_of_the_bundle_on_the_users_rows(trained_project, name):
    paths = PipelinePaths(trained_project, name)
    kept, metrics = pd.read_csv(paths.predictions), read_json(paths.metrics)
    rows = pd.read_csv(trained_project / "data" / "raw" / f"{name}.csv").iloc[kept["row"] - 2]
    truth, shipped = rows.iloc[:, -1], fourfold.load(paths.bundle).predict(rows)
    assert len(kept) == metrics["rows"]["test"]
    assert list(kept["actual"]) == list(truth)
    pd.testing.assert_frame_equal(
        kept.iloc[:, 2:], shipped.reset_index(drop=True), check_dtype=False, atol=1e-5
    )
    if name == "values":
        found = reference.root_mean_squared_error(truth, shipped["prediction"])
        assert metrics["test"]["rmse"] == pytest.approx(found, rel=1e-5)
        held = truth.between(shipped["prediction_low"], shipped["prediction_high"]).mean()
        assert read_json(paths.evaluation)["intervals"]["observed"]["value"] == pytest.approx(held)
    else:
        found = reference.accuracy_score(truth, shipped["prediction"])
        assert metrics["test"]["accuracy"] == pytest.approx(found, rel=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_another_folder_gives_the_same_bytes(trained_project, tmp_path, name):
    first, second = PipelinePaths(trained_project, name), PipelinePaths(tmp_path, name)
    for folder in ("processed", "artifacts"):
        shutil.copytree(getattr(first, folder), getattr(second, folder))
    shutil.copy(trained_project / "params.yaml", tmp_path)
    outputs = [
        "baselines",
        "blend",
        "plots",
        "report",
        "metrics",
        "evaluation",
        "decision",
        "predictions",
        "resamples",
    ]
    for path in (getattr(second, output) for output in outputs):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    baselines(second)
    blend(second)
    evaluate(second)
    for output in outputs:
        assert digest(getattr(second, output)) == digest(getattr(first, output)), output


def test_probabilities_are_written_without_false_digits(trained_project):
    kept = pd.read_csv(PipelinePaths(trained_project, "table").predictions, dtype=str)
    assert kept["probability_yes"].str.len().max() <= len("0.000123456789")


def test_the_plotted_roc_curve_has_the_reported_area(trained_project):
    paths = PipelinePaths(trained_project, "table")
    curve = pd.read_csv(paths.plots / "true_positive_rate_by_false_positive_rate.csv")
    area = read_json(paths.metrics)["test"]["roc_auc"]
    assert np.trapezoid(curve["y"], curve["x"]) == pytest.approx(area, abs=1e-4)


def test_the_command_prints_the_results_and_opens_the_page(trained_project, monkeypatch, capsys):
    opened = []
    monkeypatch.chdir(trained_project)
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.open", opened.append)
    assert main(["report", "values"]) == 0
    paths, printed = PipelinePaths(trained_project, "values"), capsys.readouterr().out
    assert opened == [paths.report.resolve().as_uri()]
    for text in (printed, summary_markdown(paths)):
        assert read_json(paths.evaluation)["verdict"]["sentence"] in text
        assert "boosted trees" in text
    assert main(["report", "value"]) == 1
    assert "Did you mean 'values'?" in capsys.readouterr().err
    assert len(results_table(trained_project, [*NAMES, "unbuilt"]).splitlines()) == 5


def test_labels_that_are_noise_are_called_no_better_than_a_guess(tmp_path):
    frame = pd.concat([customers(300).assign(left=label) for label in ("yes", "no")])
    paths = build(tmp_path, frame, split={"validation": 0})
    assert "no better than a constant guess" in paths.report.read_text()
    assert read_json(paths.metrics)["validation"] == {}


def test_a_network_that_misses_a_pattern_loses_to_the_trees(tmp_path):
    frame = customers(1500)
    frame["left"] = (frame["age"] // 6) % 2
    verdict = read_json(build(tmp_path, frame).evaluation)["verdict"]
    assert (verdict["outcome"], verdict["baseline"]) == ("loses", "trees")


def test_the_one_column_that_matters_is_found_among_hundreds(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 150)).round(3)).add_prefix("c")
    frame["left"] = np.where(frame["c97"] + frame["c3"] / 4 > 0, "yes", "no")
    importance = build(tmp_path, frame).report.read_text().partition('id="importance"')[2]
    assert importance.partition("<span>")[2].startswith("c97<")


def test_a_tiny_table_of_many_classes_gets_a_report_and_no_verdict(tmp_path):
    frame = customers(60).assign(left=[f"class {row % 20}" for row in range(60)])
    paths = build(tmp_path, frame, evaluate={"optimize": "accuracy"})
    assert read_json(paths.evaluation)["verdict"]["outcome"] == "undecided"
    assert "most confused of 20 classes" in paths.report.read_text()


@pytest.mark.parametrize(
    ("loss", "best", "words"),
    [
        (1 / np.arange(1, 41), 40, "still falling"),
        (1 + np.exp(-np.arange(40.0)), 40, "stopped falling"),
        (1 + (np.arange(40) - 9) ** 2 / 500, 40, "lowest at epoch 10 .* try fewer epochs"),
        (1 + (np.arange(40) - 9) ** 2 / 500, 10, "overfitting. The weights of epoch 10 were kept"),
        (np.array([0.6, 0.4]), 2, "^Two epochs are too few"),
    ],
)
def test_the_learning_curve_is_read_aloud(loss, best, words):
    network = {"best_epoch": best, "stopped_early": False, "train": {"patience": 0}}
    history = pd.DataFrame({"loss": 1 / np.arange(1, len(loss) + 1), "val_loss": loss})
    assert re.search(words, learning_note(history, network))
