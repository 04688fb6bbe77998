"""Searches, with the jobs run in this process."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_examples import fit_for, layout_for, made, trained

from fourfold.core.errors import FourfoldError, SettingError
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.folds import Fold
from fourfold.data.splitting import Split
from fourfold.params.candidates import check_space
from fourfold.params.encode import EncodePlan
from fourfold.params.model import AnnSettings, CnnSettings, RnnSettings
from fourfold.params.split import SplitSettings
from fourfold.params.train import TrainSettings
from fourfold.params.tune import TuneSettings
from fourfold.training.search.folds import Folds
from fourfold.training.search.importance import explained_share, groups_of
from fourfold.training.search.jobs import Outcome, run_job
from fourfold.training.search.results import save_results
from fourfold.training.search.search import Search, Trial
from fourfold.training.search.strategies import STRATEGIES, Setup

pytestmark = pytest.mark.xdist_group("search")
ANN = AnnSettings(kind="ann", layers=1, units=4)
TRAIN = TrainSettings(epochs=6, learning_rate=0.01)


@pytest.fixture
def searched(trained_project, tmp_path_factory, tmp_path):
    def search(tune, model=ANN, train=TRAIN, pipeline="table", store=tmp_path / "store"):
        paths = PipelinePaths(trained_project, pipeline)
        folds = Folds(
            Dataset.open(paths.ingested),
            Split.open(paths.split).train,
            SplitSettings(),
            EncodePlan(ngrams=True, sequences=True),
            TuneSettings(**tune),
            tmp_path_factory.mktemp("folds"),
        )
        done = Search(model, train, folds, store)
        done.folds, done.jobs = folds, []

        def here(jobs):
            done.jobs += [job for _, job in jobs]
            return enumerate(run_job(*each) for each in jobs)

        done.run(here)
        return done

    return search


@pytest.mark.parametrize("train", [{}, {"schedule": "cosine", "patience": 1, "clip_norm": 0.2}])
def test_a_stacked_fold_trains_as_it_does_alone(train):
    model = {"kind": "ann", "units": 5, "dropout": 0.2, "number_embedding": "piecewise"}
    train |= {"epochs": 6, "batch_size": 10, "learning_rate": 0.1, "average_weights": True}

    def fits():  # 4, 5 and 6 steps an epoch
        return [
            fit_for(model, train, *made("ann", rows=rows, seed=rows), made("ann", rows=9)[1])
            for rows in (40, 50, 51)
        ]

    trained(*(stacked := fits()))
    for together, alone in zip(stacked, map(trained, fits()), strict=True):
        history = [pytest.approx(entry, rel=1e-3) for entry in alone.progress.history]
        assert together.progress.history == history
        for ours, theirs in zip(
            *(f.network.model.get_weights() for f in (together, alone)), strict=True
        ):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_a_widened_grid_runs_only_what_is_new_and_epochs_share_a_run(searched, tmp_path, caplog):
    caplog.set_level(logging.INFO, "fourfold")
    narrow = searched({"space": {"train": {"epochs": [2]}}})
    space = {"train": {"epochs": [2, 4, 6], "learning_rate": [0.01, 0.02]}}
    wide = searched({"space": space})
    assert sorted(job.epochs for job in wide.jobs) == [[2, 4, 6], [4, 6]]
    assert "1 of 6 candidates were kept" in caplog.text
    afresh = searched({"space": space}, store=tmp_path / "other")
    assert afresh.trials == wide.trials
    assert afresh.trials[0].outcome == narrow.trials[0].outcome
    assert wide.winner().candidate == {"train.epochs": 6, "train.learning_rate": 0.02}


def test_folds_cover_the_training_rows_and_fit_their_own_encoders(searched, trained_project):
    search = searched({"space": {"train": {"epochs": [1]}}})
    folds = [*map(Fold.open, sorted(search.folds.folder(with_validation=True).iterdir()))]
    rows = len(Split.open(PipelinePaths(trained_project, "table").split).train)
    assert sum(len(fold.held_out) for fold in folds) == rows
    for fold in folds:
        assert len(fold.train) + len(fold.validation) + len(fold.held_out) == rows
        ages = [part.inputs["features"][:, 0].mean() for part in (fold.train, fold.held_out)]
        assert abs(ages[0]) < 1e-5 < abs(ages[1])


def test_failed_candidates_are_recorded_and_the_search_goes_on(searched, tmp_path):
    tune = {"space": {"train": {"learning_rate": [0.01, 1e6]}}}
    search = searched(tune, train=TrainSettings(optimizer="sgd", epochs=3), pipeline="values")
    save_results(search, TuneSettings(**tune), tmp_path / "trials.csv", tmp_path)
    good, bad = pd.read_csv(tmp_path / "trials.csv").to_dict("records")
    assert (good["rank"], good["train.learning_rate"], good["note"]) == (1, 0.01, "chosen")
    assert good["mean"] == pytest.approx(np.mean([good[f"fold_{n}"] for n in (1, 2, 3)]), rel=1e-4)
    assert 10 < good["mean"] < 100  # in the target's units
    assert (bad["status"], bad["note"]) == ("failed", "the loss stopped being finite")
    search.trials.pop(0)
    with pytest.raises(FourfoldError, match="candidates of the search failed"):
        search.winner()


def test_pruning_drops_what_is_far_behind_and_resumes_alike(searched):
    rates = [0.01, 0.02, 0.03, 0.04, 1e-6, 0.1]
    tune = {"prune": True, "space": {"train": {"learning_rate": rates}}}
    first, again = searched(tune), searched(tune)
    assert [trial.outcome.status for trial in first.trials[4:]] == ["pruned", "complete"]
    assert again.trials == first.trials
    assert not again.jobs


def test_simplest_takes_the_smallest_within_a_standard_error(searched):
    search = searched({"prefer": "simplest", "space": {"train": {"epochs": [1]}}})
    search.trials = [
        Trial({"size": size}, Outcome("complete", [loss - 0.1, loss, loss + 0.1], size))
        for size, loss in [(900, 0.30), (200, 0.35), (10, 0.40)]
    ]
    assert search.winner().candidate == {"size": 200}


@pytest.mark.parametrize(
    ("pipeline", "model", "space", "statuses"),
    [
        ("texts", RnnSettings(kind="rnn", units=4), {"wide": [True]}, ["complete"]),
        (
            "images",
            CnnSettings(kind="cnn", units=8),
            {"kernel_size": [3, 99]},
            ["complete", "failed"],
        ),
    ],
    ids=["rnn", "cnn"],
)
def test_the_other_families(searched, pipeline, model, space, statuses):
    tune = {"folds": 2, "metric": "accuracy", "space": {"model": space}}
    search = searched(tune, model, pipeline=pipeline)
    assert [trial.outcome.status for trial in search.trials] == statuses
    assert search.winner().outcome.mean > 0.8


def test_only_a_wide_candidate_gets_the_ngram_path(searched):
    tune = {"folds": 2, "space": {"model": {"wide": [False, True]}}}
    model, train = RnnSettings(kind="rnn", units=4, embedding=4), TrainSettings(epochs=1)
    narrow, wide = (each.outcome for each in searched(tune, model, train, "texts").trials)
    assert narrow.parameters < 1000 < wide.parameters
    assert wide.mean < narrow.mean / 2


def asked(tune, loss):
    """The candidates that a strategy asks for on a known landscape."""
    candidates = []

    def try_all(wave):
        candidates.extend(wave)
        outcome = Outcome("complete", settings={"train.learning_rate": 0.003})
        return [replace(outcome, scores=[loss(each)]) for each in wave]

    settings = TuneSettings.model_validate(tune)
    layout = layout_for("binary", features=20)
    STRATEGIES[settings.method](Setup(settings, ANN, lambda: layout, "log_loss", try_all))
    return candidates


def test_bayesian_search_closes_in_where_random_search_does_not():
    def loss(candidate):
        return abs(np.log10(candidate["train.learning_rate"]) + 3)

    tune = {
        "trials": 40,
        "space": {"train": {"learning_rate": {"low": 1e-7, "high": 1, "log": True}}},
    }
    bayesian, random = (asked(tune | {"method": each}, loss) for each in ("bayesian", "random"))
    assert len(bayesian) == len(random) == 40
    assert bayesian == asked(tune | {"method": "bayesian"}, loss)
    assert np.median([*map(loss, bayesian[20:])]) < np.median([*map(loss, random[20:])]) / 2


def test_a_small_space_is_never_drawn_twice():
    space = {"model": {"units": [[8, 4], 16], "layers": {"low": 1, "high": 2}}}
    assert len(asked({"method": "random", "trials": 10, "space": space}, lambda _: 1.0)) == 4
    assert len(asked({"trials": 3, "space": space}, lambda _: 1.0)) == 3


def test_auto_starts_small_and_grows_while_that_pays():
    def loss(candidate):
        return 1 + abs(np.log2(candidate.get("model.units", 1) / 64))

    candidates = asked("auto", loss)
    assert candidates[0] == {"model.layers": 1, "model.units": 8}
    assert candidates[-1] == {"model.layers": 1, "model.units": 64, "train.learning_rate": 0.009}
    assert max(each.get("model.units", 0) for each in asked("auto", lambda _: 1.0)) == 32


def test_candidates_that_prove_to_be_one_are_listed_once(searched):
    space = {"model": {"activation": ["auto", "relu", "tanh"]}}
    trials = searched({"space": space, "folds": 2}).trials
    assert [each.outcome.settings["model.activation"] for each in trials] == ["relu", "tanh"]


def test_the_setting_that_moves_the_score_explains_it():
    scores = np.array([1.0, 1.0, 2.0, 2.0])
    assert explained_share(groups_of([8, 8, 16, 16]), scores) == 1
    assert explained_share(groups_of(["a", "b", "a", "b"]), scores) == 0


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"model": {"unit": [1]}}, "model.unit is not a setting. Did you mean 'units'"),
        ({"train": {"optimizer": ["adam", "adm"]}}, "train.optimizer can't be 'adm'"),
        ({"train": {"learning_rate": {"low": 0.1, "high": 0.2}}}, "range with no step"),
        ({"train": {"epochs": {"low": 1, "high": 10**6}}}, "more than 10,000"),
    ],
)
def test_a_bad_space_is_refused(space, message):
    with pytest.raises(SettingError, match=message):
        check_space(ANN, TRAIN, TuneSettings(space=space))


def test_a_metric_must_suit_the_task(searched):
    with pytest.raises(SettingError, match=r"tune\.metric is rmse, but 'left' is two classes"):
        searched({"metric": "rmse", "space": {"train": {"epochs": [1]}}})
