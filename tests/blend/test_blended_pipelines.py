"""Whole pipelines under the tuned recipe: folds, amounts, time and the refit."""

import logging
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.commands.challengers import gate_of, past_outputs
from fourfold.tasks.graph import STEPS
from fourfold.tasks.machinery.runner import run_stage
from projects import digests
from small_pipelines import build, customers

import fourfold
from fourfold.core.disk import read_json
from fourfold.core.errors import FourfoldError
from fourfold.data.course import Course, Outline, predicted_rows
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.evaluation.results import results_table
from fourfold.evaluation.unseen import judged_model
from fourfold.members.stored import Learnt
from fourfold.releases.gate import Incumbent
from fourfold.releases.known_rows import KnownRows

pytestmark = pytest.mark.xdist_group("blend")

TUNED = {"kind": "ann", "recipe": "tuned", "units": 8, "members": 1, "number_embedding": "none"}
QUICK = {"epochs": 8}
UP_TO_ENCODE = ("configure", "ingest", "split", "encode")


def tuned(root, frame, target="left", **sections):
    return build(root, frame, target, **{"model": TUNED, "train": QUICK} | sections)


def stream(days, seed=0):
    """40 rows a day, whose boundary turns half way round in 60 days."""
    x, z, luck = np.random.default_rng(seed).normal(size=(40 * days, 3)).T
    day = np.arange(40 * days) // 40
    signal = x * np.cos(day / 20) + z * np.sin(day / 20) + luck / 3
    return pd.DataFrame({"x": x, "z": z, "day": day, "left": np.where(signal > 0, "yes", "no")})


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """A pattern that the small network misses."""
    frame = customers(1000)
    frame["left"] = (frame["age"] // 6) % 2
    return tuned(tmp_path_factory.mktemp("stripes"), frame), frame


def test_the_model_ships_with_the_members_that_beat_its_network(stripes):
    paths, frame = stripes
    metrics, summary = read_json(paths.metrics), read_json(paths.evaluation)
    assert metrics["network"]["roc_auc"] < 0.8 < 0.98 < metrics["test"]["roc_auc"]
    assert list(metrics["baselines"]) == ["constant", "linear", "extra_trees", "trees"]
    assert summary["held_out_rows"] == len(frame) - metrics["rows"]["test"]
    test = frame.iloc[Split.open(paths.split).test]
    shipped = fourfold.load(paths.bundle).predict(test)["prediction"]
    assert (shipped == test["left"]).mean() == pytest.approx(metrics["test"]["accuracy"], abs=1e-5)
    assert "The network alone" in paths.report.read_text()
    assert "`model.keras` only the network" in (paths.bundle / "model_card.md").read_text()


def test_folds_on_a_dask_cluster_give_the_same_bundle(stripes, tmp_path, monkeypatch, caplog):
    from distributed import LocalCluster

    again = replace(stripes[0], root=tmp_path / "again")
    shutil.copytree(
        stripes[0].root, again.root, ignore=shutil.ignore_patterns("artifacts", ".fourfold")
    )
    caplog.set_level(logging.INFO, "fourfold")
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        monkeypatch.setenv("FOURFOLD_DASK_SCHEDULER", cluster.scheduler_address)
        for step in list(STEPS)[list(STEPS).index("baselines") :]:
            run_stage(again.root, step, "model")
    assert caplog.text.count("Working on the Dask cluster") == 2
    assert digests(again.bundle) == digests(stripes[0].bundle)


def test_without_the_blend_one_network_ships(stripes, tmp_path):
    paths = tuned(tmp_path, stripes[1], model=TUNED | {"blend": False})
    assert (paths.bundle / "model.onnx").read_bytes() == (paths.network / "model.onnx").read_bytes()
    assert read_json(paths.network / "network.json")["copies"] == 1
    assert read_json(paths.evaluation)["verdict"]["outcome"] == "loses"


def test_folds_keep_groups_whole_and_leave_the_test_rows_out(tmp_path):
    frame = customers(600).assign(home=np.arange(600) % 50)
    paths = tuned(tmp_path, frame, steps=UP_TO_ENCODE, split={"group": "home"})
    held = [predicted_rows(paths.encoded, [name]) for name in Outline.open(paths.encoded).trials]
    homes = [set(frame["home"][rows]) for rows in (*held, Split.open(paths.split).test)]
    assert len(homes) == 6
    assert sum(map(len, homes)) == 50
    with pytest.raises(FourfoldError, match=r"train\.folds is 20, but too few"):
        few = frame.assign(home=frame["home"] % 10)
        tuned(tmp_path, few, steps=UP_TO_ENCODE, split={"group": "home"}, train={"folds": 20})


def test_claims_get_a_fitting_loss_and_never_go_under_zero(tmp_path):
    random = np.random.default_rng(0)
    x, z, w = random.normal(size=(3, 1500))
    y = random.poisson(0.5 * np.exp(x + z / 2 + w / 2)) * random.gamma(20, 5, 1500)
    paths = tuned(tmp_path, pd.DataFrame({"x": x, "z": z, "w": w, "y": y}), "y")
    model = fourfold.load(paths.bundle)
    assert model.targets[0].power
    answers = model.predict(pd.DataFrame({"x": np.linspace(-30, 30, 99), "z": 0, "w": 0}))
    assert answers.min().min() == 0
    assert answers["prediction"].max() < 3 * y.max()
    assert read_json(paths.evaluation)["intervals"]["holds"]


def test_a_plain_network_keeps_to_the_floor_too(tmp_path):
    frame = customers(400).assign(
        y=lambda rows: np.maximum(rows["age"] - 50, 0) + rows["income"] // 90
    )
    model = fourfold.load(build(tmp_path, frame.drop(columns="left"), "y").bundle)
    assert model.predict(frame).min().min() == 0


def test_a_trend_carries_on_beside_a_pattern_that_no_line_fits(tmp_path):
    def rows(days):
        x = np.random.default_rng(len(days)).uniform(-3, 3, len(days))
        day = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
        return pd.DataFrame({"day": day, "x": x, "y": days + 60 * np.sign(np.sin(2 * x))})

    paths = tuned(tmp_path, rows(np.arange(600)), "y", split={"time": "day"})
    future = rows(np.arange(600, 800))
    errors = fourfold.load(paths.bundle).predict(future)["prediction"] - future["y"]
    assert errors.abs().median() < 15
    assert "has a trend in" in paths.report.read_text()


@pytest.fixture(scope="module")
def drifting(tmp_path_factory):
    return {
        days: tuned(
            tmp_path_factory.mktemp("stream"), stream(80)[: 40 * days], split={"time": "day"}
        )
        for days in (50, 62)
    }


def released(paths):
    gate = gate_of(paths)
    known = KnownRows.of(gate.dataset, gate.split, is_refitted=True)
    model, metrics = fourfold.load(paths.bundle), [read_json(paths.metrics)]
    return Incumbent(1, model, known, metrics, past_outputs(gate))


def test_no_fit_in_time_sees_the_rows_that_it_predicts(drifting):
    paths = drifting[50]
    outline, course = Outline.open(paths.encoded), Course.open(paths.encoded)
    times = Dataset.open(paths.ingested).times
    assert len(outline.trials) == 3 and outline.recent
    for fold in (*course.trials, *course.recent):
        latest, first = (
            fold.train.inputs["features"][:, 2].max(),
            fold.held_out.inputs["features"][:, 2].min(),
        )
        assert latest < first
    test = Split.open(paths.split).test
    assert times[predicted_rows(paths.encoded, outline.trials)].max() < times[test].min()


def test_the_shipped_model_has_learnt_from_the_newest_rows(drifting):
    paths, tomorrow = drifting[50], stream(80)[40 * 50 : 40 * 54]
    assert Outline.open(paths.encoded).half_life < 400
    live = (fourfold.load(paths.bundle).predict(tomorrow)["prediction"] == tomorrow["left"]).mean()
    metrics = read_json(paths.metrics)
    stale = judged_model(paths, Learnt(paths.blend)).predict(tomorrow)["prediction"]
    assert live > max((stale == tomorrow["left"]).mean() + 0.04, 0.78)
    assert metrics["test"]["roc_auc"] < metrics["retrained"]["roc_auc"]


def test_the_gate_goes_by_the_rows_since_the_release_and_names_decay(drifting):
    new = drifting[62]
    ruling = gate_of(new).rule(fourfold.load(new.bundle), released(drifting[50]))
    assert ruling.passes
    assert ruling.comparisons["release 1"].rows == 40 * 12
    assert "Release 1 has decayed" in ruling.reason


def test_a_refitted_release_is_compared_before_any_row_arrives(drifting):
    paths = drifting[50]
    ruling = gate_of(paths).rule(fourfold.load(paths.bundle), released(paths))
    assert ruling.reason.startswith("It ties with release 1")
    assert "decayed" not in ruling.reason


def test_a_refit_changes_the_bundle_and_none_of_the_scores(stripes, tmp_path):
    paths = tuned(tmp_path, stripes[1], train=QUICK | {"refit": True})
    assert read_json(paths.metrics)["test"] == read_json(stripes[0].metrics)["test"]
    assert len(Course.open(paths.encoded).refit.train) == len(stripes[1])
    assert fourfold.load(paths.bundle).manifest.id != fourfold.load(stripes[0].bundle).manifest.id


def test_a_caution_reaches_the_terminal_and_the_card(tmp_path, caplog):
    frame = customers(1000).assign(day=np.arange(1000))
    noise = np.random.default_rng(0).normal(0, 1 + 30 * (frame["day"] > 800))
    caplog.set_level(logging.INFO, "fourfold")
    paths = build(tmp_path, frame.assign(y=frame["age"] + noise), "y", split={"time": "day"})
    card = (paths.bundle / "model_card.md").read_text()
    for text in (caplog.text, results_table(tmp_path, ["model"]), card, paths.report.read_text()):
        assert "rely on the intervals" in text


def test_in_drifting_data_a_tie_goes_to_the_newer_rows(drifting):
    old, new = released(drifting[50]), fourfold.load(drifting[62].bundle)
    gate = gate_of(drifting[62])
    tied = replace(gate, outputs=old.model.outputs_in(gate.dataset, gate.rows))
    assert tied.rule(old.model, old).is_for_freshness
    assert not replace(tied, is_drifting=False).rule(new, old).passes
