import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from fourfold.evaluation.comparison import compare
from fourfold.targets.amount import AmountAnswers
from fourfold.targets.class_scores import ClassAnswers
from fourfold.targets.resampling import Samples, interval, share_interval


def classified(rows, classes, seed=0, skill=1.5, decimals=12):
    random = np.random.default_rng(seed)
    targets = np.append(np.arange(classes), random.integers(classes, size=rows - classes))
    odds = np.exp(
        np.round(random.normal(size=(rows, classes)), decimals) + skill * np.eye(classes)[targets]
    )
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    return ClassAnswers(targets, probabilities, probabilities.argmax(axis=1))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(6, 80), st.integers(2, 5), st.integers(0, 999), st.sampled_from([0, 12]))
def test_class_scores_equal_scikit_learns(rows, classes, seed, decimals):
    answers = classified(rows, classes, seed, decimals=decimals)
    targets, probabilities, chosen = answers.truth, answers.scores, answers.chosen
    binary = classes == 2
    ranked = (targets, probabilities[:, 1]) if binary else (np.eye(classes)[targets], probabilities)
    expected = {
        "accuracy": reference.accuracy_score(targets, chosen),
        "balanced_accuracy": reference.balanced_accuracy_score(targets, chosen),
        "f1": reference.f1_score(targets, chosen, average="binary" if binary else "macro"),
        "log_loss": reference.log_loss(targets, probabilities),
        "roc_auc": reference.roc_auc_score(*ranked),
        "average_precision": reference.average_precision_score(*ranked),
    }
    assert {name: answers.score(name) for name in expected} == pytest.approx(expected)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(3, 80), st.sampled_from([1e-6, 1, 1e9]), st.sampled_from([0, 1e6]))
def test_value_scores_equal_scikit_learns(rows, scale, shift):
    targets, noise = np.random.default_rng(rows).normal(size=(2, rows))
    targets, values = (targets + shift) * scale, (targets + noise / 2 + shift) * scale
    expected = {
        "mse": reference.mean_squared_error(targets, values),
        "rmse": reference.root_mean_squared_error(targets, values),
        "mae": reference.mean_absolute_error(targets, values),
        "r2": reference.r2_score(targets, values),
    }
    found = {name: AmountAnswers(targets, values, values).score(name) for name in expected}
    assert found == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_score_without_meaning_is_nan():
    zeros, values = np.zeros(5, int), np.arange(7.0)
    assert np.isnan(ClassAnswers(zeros, np.full((5, 2), 0.5), zeros).score("roc_auc"))
    assert np.isnan(AmountAnswers(np.full(7, 0.1), values, values).score("r2"))


def test_cost_prices_each_kind_of_mistake():
    answers = ClassAnswers(np.array([0, 0, 1, 1]), np.zeros((4, 2)), np.array([1, 0, 0, 1]), (1, 7))
    assert answers.resampled("cost", Samples.whole(4)) == [2]


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "f1", "log_loss"])
@pytest.mark.parametrize(("rows", "classes"), [(300, 2), (300, 4), (3000, 2)])
def test_intervals_match_a_plain_bootstrap(name, rows, classes):
    answers = classified(rows, classes)
    draws = np.random.default_rng(1).integers(rows, size=(600, rows))
    plain = [answers.take(draw).score(name) for draw in draws]
    low, high = np.quantile(plain, [0.025, 0.975])
    found = interval(answers.resampled(name, Samples.bootstrap(rows)))
    assert found == pytest.approx((low, high), abs=0.12 * (high - low))


def test_copies_within_a_group_do_not_narrow_the_interval():
    answers = classified(100, 2)
    copies = np.repeat(np.arange(100), 9)
    alone = interval(answers.resampled("log_loss", Samples.bootstrap(100)))
    grouped = answers.take(copies).resampled("log_loss", Samples.bootstrap(900, copies))
    assert interval(grouped) == pytest.approx(alone)


def test_a_perfect_share_still_has_a_width():
    assert share_interval(30, 30) == pytest.approx((0.8865, 1), abs=1e-4)


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy", "log_loss"])
def test_equally_good_models_tie_about_95_times_in_100(metric):
    samples, targets = Samples.bootstrap(200), np.arange(200) % 2

    def model(seed):
        chance = 1 / (1 + np.exp(np.random.default_rng(seed).normal(1 - 2 * targets)))
        return ClassAnswers(
            targets, np.column_stack([1 - chance, chance]), (chance > 0.5).astype(int)
        )

    outcomes = [compare(metric, model(n), model(n + 1000), samples).outcome for n in range(300)]
    assert 0.92 <= outcomes.count("ties") / 300 <= 0.98


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_a_small_steady_lead_wins_because_the_rows_are_paired(metric):
    better, worse = classified(400, 2, skill=1.55), classified(400, 2, skill=1.5)
    samples = Samples.bootstrap(400)
    assert compare(metric, better, worse, samples).outcome == "wins"
    assert compare(metric, worse, better, samples).outcome == "loses"
    assert compare(metric, better, better, samples).outcome == "ties"


def test_few_rows_decide_nothing():
    better, worse = classified(20, 2, skill=9), classified(20, 2, skill=0)
    assert compare("roc_auc", better, worse, Samples.bootstrap(20)).outcome == "undecided"


def test_one_row_does_not_make_a_verdict():
    targets, ours = np.zeros(200), np.ones(200)
    theirs = np.append(30, ours[1:] + 0.001)
    answers = (AmountAnswers(targets, values, values) for values in (ours, theirs))
    assert compare("mae", *answers, Samples.bootstrap(200)).outcome == "ties"
