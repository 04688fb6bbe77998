"""`data.weight`, and prices that come from a column."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.commands.challengers import gate_of
from sklearn import metrics
from small_pipelines import build, customers

import fourfold
from fourfold.core.disk import read_json
from fourfold.core.errors import FourfoldError
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.evaluation.stakes import stakes_of
from fourfold.params.evaluate import EvaluateSettings
from fourfold.releases.gate import Incumbent
from fourfold.releases.known_rows import KnownRows
from fourfold.targets.amount import AmountAnswers
from fourfold.targets.class_scores import ClassAnswers
from fourfold.targets.resampling import Samples

pytestmark = pytest.mark.xdist_group("weights")
READING = ["configure", "ingest", "split"]


def test_weighted_scores_are_scikit_learns():
    chance, luck, weights = np.random.default_rng(0).random((3, 300))
    truth, chosen = (chance > luck).astype(int), (chance > 0.5).astype(int)
    classes = ClassAnswers(truth, np.c_[1 - chance, chance], chosen, weights=weights**3)
    amounts = AmountAnswers(chance + luck, chance, chance, weights=weights**3)
    for answers, name, theirs, given in [
        (classes, "accuracy", metrics.accuracy_score, chosen),
        (classes, "balanced_accuracy", metrics.balanced_accuracy_score, chosen),
        (classes, "f1", metrics.f1_score, chosen),
        (classes, "roc_auc", metrics.roc_auc_score, chance),
        (classes, "average_precision", metrics.average_precision_score, chance),
        (classes, "log_loss", metrics.log_loss, chance),
        (amounts, "rmse", metrics.root_mean_squared_error, chance),
        (amounts, "mae", metrics.mean_absolute_error, chance),
        (amounts, "r2", metrics.r2_score, chance),
    ]:
        value, low, high = answers.estimate(name, Samples.bootstrap(300)).values()
        assert value == pytest.approx(theirs(answers.truth, given, sample_weight=weights**3), 1e-5)
        assert low < value < high


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    """A survey's light rows say the opposite of its heavy ones, which are fewer."""
    risk, luck, group, size = np.random.default_rng(0).random((4, 8000))
    is_heavy = group < 0.3
    frame = pd.DataFrame({"risk": risk, "amount": (200 * size**2).round(2)})
    frame["fraud"] = np.where(luck < np.where(is_heavy, risk, 1 - risk), "yes", "no")
    frame["people"] = np.where(is_heavy, 500, 5)
    frame.loc[::50, "amount"] = np.nan
    return frame, build(
        tmp_path_factory.mktemp("claims"),
        frame,
        "fraud",
        data={"weight": "people", "derive": {"lost": "amount / 2"}},
        model={"kind": "ann", "units": 8, "blend": True},
        train={"epochs": 4, "learning_rate": 0.02, "folds": 1},
        evaluate={"costs": {"false_positive": 20, "false_negative": "Lost"}},
    )


def test_every_member_learns_from_the_weights(claims):
    frame, paths = claims
    risk = frame["risk"].to_numpy()[Split.open(paths.split).validation]
    for folder in (paths.network, *(paths.baselines / "0").glob("*/"), paths.blend):
        assert np.corrcoef(np.load(folder / "held_out.npy")[:, 0], risk)[0, 1] > 0.4, folder
    answers = fourfold.load(paths.bundle).predict({"risk": [0.1, 0.9], "amount": [50, 50]})
    assert answers["probability_yes"].tolist() == pytest.approx([0.1, 0.9], abs=0.2)


def test_each_row_is_decided_and_scored_by_its_own_price(claims):
    frame, paths = claims
    model, rows = fourfold.load(paths.bundle), frame.iloc[np.sort(Split.open(paths.split).test)]
    answers = model.predict(rows[["risk", "amount"]])
    lost = rows["amount"].fillna(frame["amount"].median()) / 2
    is_flagged, is_fraud = answers["prediction"] == "yes", rows["fraud"] == "yes"
    assert is_flagged.equals(answers["probability_yes"] > 20 / (20 + lost))
    assert pd.read_csv(paths.predictions)["prediction"].tolist() == [*answers["prediction"]]

    paid = 20 * (is_flagged & ~is_fraud) + lost * (is_fraud & ~is_flagged)
    scores = read_json(paths.metrics)
    assert scores["test"]["cost"] == pytest.approx(np.average(paid, weights=rows["people"]), 1e-4)
    assert scores["unweighted"]["cost"] == pytest.approx(paid.mean(), 1e-4)
    [comparison] = gate_of(paths).rule(model, None).comparisons.values()
    assert comparison.score == pytest.approx(scores["test"]["cost"], 1e-4)


def test_a_release_is_judged_by_its_own_formulas_and_prices(claims, tmp_path):
    frame, paths = claims
    released, gate = fourfold.load(paths.bundle), gate_of(paths)
    then = gate.rule(released, None).comparisons["a constant guess"].score
    data = {"weight": "people", "derive": {"lost": "amount * 9"}}
    later = Dataset.open(build(tmp_path, frame, "fraud", READING, data=data).ingested)
    incumbent = Incumbent(1, released, KnownRows.of(gate.dataset, gate.split), [released.metrics])
    # The judges keep their prices, so only a formula taken from the new data could move its cost.
    rows = gate.rows[: len(gate.split.test)]
    gate = replace(gate, dataset=later, rows=rows, outputs=[gate.outputs[0][: len(rows)]])
    ruling = gate.rule(released, incumbent)
    assert "ties with release 1" in ruling.reason
    assert ruling.comparisons["release 1"].other == pytest.approx(then)


@pytest.mark.parametrize(("name", "words"), [("amont", "Did you mean"), ("people", "model reads")])
def test_a_column_that_gives_no_price(claims, name, words):
    with pytest.raises(FourfoldError, match=f"false_negative.*{words}"):
        stakes_of(
            Dataset.open(claims[1].ingested), EvaluateSettings(costs={"false_negative": name})
        )


def test_weights_move_no_row_and_a_weight_of_0_leaves_it_out(tmp_path):
    frame = customers(200).assign(share=np.arange(200) % 7 + 1)
    plain = Split.open(build(tmp_path, frame, steps=READING).split)
    paths = build(tmp_path, frame, steps=READING, data={"weight": "share"})
    assert set(Split.open(paths.split).test) == set(plain.test)
    assert "share" not in [column.name for column in Dataset.open(paths.ingested).columns]
    build(tmp_path, frame.assign(share=frame["share"] - 1), steps=READING, data={"weight": "share"})
    assert Dataset.open(paths.ingested).profile["rows"]["left_out"] == {"a weight of 0": 29}


@pytest.mark.parametrize("cell", [-1, None, "heavy"])
def test_a_cell_that_is_no_weight(tmp_path, cell):
    frame = customers(60).assign(share=[1, 2, cell] + [3] * 57)
    with pytest.raises(FourfoldError, match=r"line 4: .* is no weight"):
        build(tmp_path, frame, steps=READING, data={"weight": "share"})
