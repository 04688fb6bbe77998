import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from fourfold.core.disk import read_json, write_json
from fourfold.core.errors import SettingError
from fourfold.params.evaluate import EvaluateSettings
from fourfold.targets import TARGETS
from fourfold.targets.decision import Decision
from fourfold.targets.judging import Judge


def judge(task="binary", **given):
    classes = list("abcd"[: {"binary": 2, "multiclass": 4, "regression": 0}[task]])
    return Judge.of_each([TARGETS[task]("y", classes)], EvaluateSettings(**given))[0]


def binary(rows, seed=0, slope=1.0, lean=0.0, spread=2.0):
    """A network's outputs, honest at slope 1 and lean 0, and the classes that came true."""
    random = np.random.default_rng(seed)
    odds = random.normal(-1.5, spread, rows)
    targets = (random.random(rows) < 1 / (1 + np.exp(-odds))).astype(np.int32)
    return (1 / (1 + np.exp(-slope * odds - lean)))[:, None].astype(np.float32), targets


def multiclass(rows, seed=0, slope=1.0):
    random = np.random.default_rng(seed)
    logits = random.normal(size=(rows, 4)) * 1.2 + [3, 1, 0, -1]
    targets = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    odds = np.exp(slope * logits)
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32), targets


def scored(judge, decision, metric, rows):
    return judge.answers(decision, *rows).score(metric)


def test_calibration_recovers_a_known_distortion():
    decision = judge().decide(*binary(20_000, slope=2, lean=1))
    assert (decision.temperature, decision.offset) == pytest.approx((2, -0.5), abs=0.08)
    assert judge("multiclass").decide(*multiclass(9000, slope=3)).temperature == pytest.approx(
        3, 0.05
    )
    assert not judge(calibrate=False).decide(*binary(2000, slope=3)).is_calibrated


@pytest.mark.parametrize("spread", [2, 8])
@pytest.mark.parametrize("rows", [25, 60])
def test_a_few_dozen_validation_rows_do_an_honest_model_no_harm(rows, spread):
    test = binary(5000, seed=999, spread=spread)
    decisions = [judge().decide(*binary(rows, seed, spread=spread)) for seed in range(150)]
    assert np.mean([decision != Decision() for decision in decisions]) <= 0.04
    for metric in ("log_loss", "accuracy"):
        found = np.mean([scored(judge(), each, metric, test) for each in decisions])
        assert found == pytest.approx(scored(judge(), Decision(), metric, test), abs=0.003)


@pytest.mark.parametrize("goal", ["f1", "balanced_accuracy"])
def test_a_goal_gains_even_from_a_few_dozen_rows(goal):
    ours, test = judge(optimize=goal), binary(5000, seed=999)
    found = [scored(ours, ours.decide(*binary(50, seed)), goal, test) for seed in range(40)]
    assert np.quantile(found, 0.1) > scored(ours, Decision(), goal, test)


@pytest.mark.parametrize("goal", ["f1", "balanced_accuracy"])
def test_a_goal_favours_the_rare_of_many_classes(goal):
    ours, test = judge("multiclass", optimize=goal), multiclass(9000, seed=1)
    decision = ours.decide(*multiclass(500))
    assert scored(ours, decision, goal, test) > scored(ours, Decision(), goal, test) + 0.02


def test_costs_set_the_threshold_and_the_verdicts_metric():
    ours = judge(costs={"false_negative": 4})
    assert ours.decide(*binary(1000)).threshold == 0.2
    assert ours.metric == "cost"


def test_the_rows_overrule_probabilities_that_are_clearly_wrong():
    decision = judge(calibrate=False).decide(*binary(4000, lean=2))
    assert decision.threshold == pytest.approx(1 / (1 + np.exp(-2)), abs=0.06)


def test_calibration_keeps_the_choices_that_class_weights_asked_for():
    outputs, targets = binary(3000, lean=1.5)
    decision = judge().decide(outputs, targets, weighted=True)
    assert decision.offset < -1
    assert np.array_equal(judge().answers(decision, outputs, targets).chosen, outputs[:, 0] > 0.5)


@pytest.mark.parametrize("rows", [12, 200])
def test_prediction_intervals_cover_what_they_promise(rows):
    random = np.random.default_rng(0)
    errors, shares = random.standard_t(3, 5000), []
    for _ in range(400):
        decision = judge("regression").decide(random.standard_t(3, (rows, 1)), np.zeros(rows))
        low, high = decision.interval(errors)
        shares.append(np.mean((low <= 0) & (high >= 0)))
    assert 0.89 <= np.mean(shares) <= 0.94


def test_intervals_hold_for_small_and_large_predictions_alike():
    random = np.random.default_rng(0)
    predicted = random.lognormal(size=24_000)
    targets = predicted * random.normal(1, 0.2, len(predicted))
    decision = judge("regression").decide(predicted[:4000, None], targets[:4000])
    low, high = decision.interval(predicted[4000:])
    held = ((low <= targets[4000:]) & (targets[4000:] <= high))[np.argsort(predicted[4000:])]
    assert all(0.86 < fifth.mean() < 0.94 for fifth in np.split(held, 5))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(100, 3000), st.integers(1, 30), st.sampled_from([0.5, 0.9, 0.99]))
def test_intervals_hold_their_own_rows_however_predictions_repeat(rows, distinct, coverage):
    random = np.random.default_rng(rows)
    predicted = np.minimum(random.geometric(0.4, rows), distinct).astype(float)
    targets = predicted + random.normal(size=rows)
    decision = judge("regression", coverage=coverage).decide(predicted[:, None], targets)
    low, high = decision.interval(predicted)
    assert np.mean((low - 1e-9 <= targets) & (targets <= high + 1e-9)) >= coverage


def test_too_few_rows_promise_no_interval():
    assert not judge("regression").decide(np.arange(8.0)[:, None], np.zeros(8)).has_intervals


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.floats(0, 1, width=32), st.integers(0, 1)), min_size=1, max_size=60),
    st.sampled_from([None, "f1", "balanced_accuracy"]),
)
def test_any_outputs_give_a_storable_decision_that_keeps_their_order(tmp_path_factory, rows, goal):
    outputs, targets = (np.array(each) for each in zip(*sorted(rows), strict=True))
    path = tmp_path_factory.getbasetemp() / "decision.json"
    write_json(path, judge(optimize=goal).decide(outputs[:, None], targets).to_json())
    probabilities = Decision.from_json(read_json(path)).probabilities(outputs[:, None])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (np.diff(probabilities[:, 1]) >= -1e-12).all()


def test_no_validation_rows_change_nothing():
    assert judge().decide(*binary(0)) == Decision()
    with pytest.raises(SettingError, match=r"split\.validation"):
        judge(optimize="f1").decide(*binary(0))


@pytest.mark.parametrize(
    ("task", "given"),
    [
        ("regression", {"optimize": "f1"}),
        ("multiclass", {"threshold": 0.3}),
        ("binary", {"metric": "mae"}),
    ],
)
def test_a_setting_that_does_not_suit_the_target_is_named(task, given):
    with pytest.raises(SettingError, match=f"evaluate.{next(iter(given))}"):
        judge(task, **given)


def test_cost_needs_prices():
    with pytest.raises(ValidationError, match="false_negative"):
        EvaluateSettings(optimize="cost")
