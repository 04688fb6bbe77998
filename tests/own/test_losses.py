"""`train.loss`: each is the loss that Keras knows, and the whole model keeps to it."""

import numpy as np
import pandas as pd
import pytest
from made_examples import load_tensorflow
from small_pipelines import build, customers

import fourfold
from fourfold.core.disk import read_json
from fourfold.core.errors import FourfoldError
from fourfold.members.blending import NETWORK, choose_blend
from fourfold.params.encode import EncodeSettings
from fourfold.params.evaluate import EvaluateSettings
from fourfold.targets import TARGETS, target_from_json, target_to_json
from fourfold.targets.losses import under_loss

pytestmark = pytest.mark.xdist_group("losses")
RANDOM = np.random.default_rng(0)
AMOUNTS = RANDOM.gamma(2, 1, 40).astype("f")


def target_under(loss, setting=None, task="regression", truth=AMOUNTS):
    classes = {"binary": [0, 1], "multiclass": [0, 1, 2]}.get(task, [])
    [target] = under_loss([TARGETS[task]("y", classes)], [truth], loss, setting)
    return target_from_json(target_to_json(target))


@pytest.mark.parametrize(
    "loss",
    ["mse", "mae", "huber", "quantile", "poisson", "tweedie", "gamma", "binary", "multiclass"],
)
def test_the_gradient_is_that_of_the_usual_definition(loss):
    tf = load_tensorflow()
    from keras import losses as known
    from keras import ops

    usual = {
        "mse": known.mean_squared_error,
        "mae": known.mean_absolute_error,
        "huber": lambda y, x: known.huber(y, x, 0.7),
        "quantile": lambda y, x: tf.where(y > x, 0.7 * (y - x), 0.3 * (x - y)),
        "poisson": lambda y, x: known.poisson(y, tf.exp(x)),
        "tweedie": lambda y, x: 2 * y * tf.exp(-x / 2) + 2 * tf.exp(x / 2),
        "gamma": lambda y, x: y * tf.exp(-x) + x,
        "binary": lambda y, x: known.binary_focal_crossentropy(y, x, from_logits=True),
        "multiclass": lambda y, x: known.categorical_focal_crossentropy(y, x, 1, from_logits=True),
    }[loss]
    if loss in TARGETS:
        target, truth = target_under("focal", task=loss), np.arange(40, dtype=np.int32) % 2
    else:
        target, truth = target_under(loss, {"huber": 0.7, "quantile": 0.7}.get(loss)), AMOUNTS
    logits = tf.Variable(np.random.default_rng(1).normal(size=(40, target.width)).astype("f"))
    with tf.GradientTape(persistent=True) as tape:
        ours = target.losses(ops, tf.constant(truth), logits[:, None])[0]
        theirs = usual(tf.constant(target.wanted(truth).astype("f")), logits * 1)
    np.testing.assert_allclose(
        tape.gradient(ours, logits), tape.gradient(theirs, logits), atol=1e-4
    )


def test_hubers_delta_is_in_the_targets_units():
    target = target_under("huber", 30.0).fitted(AMOUNTS * 100, EncodeSettings())
    [loss] = target.held_out_losses(target.encode(np.array([[50.0]])), target.encode(np.zeros(1)))
    assert loss * target.loss_unit == pytest.approx(30 * (50 - 15))


def test_a_blend_is_not_drawn_to_the_mean_and_a_missed_share_is_mended():
    truth, target = RANDOM.normal(size=2000), target_under("quantile", 0.9)
    outputs = {NETWORK: np.full((2000, 1), 1.28), "trees": np.zeros((2000, 1))}
    assert choose_blend(target, outputs, truth, "none", are_equals=True).is_network
    decision = target.decide(outputs["trees"], truth, EvaluateSettings(), False)
    value, low, high = target.columns(target.scores(outputs["trees"], decision), decision)
    assert [value[0], low[0], high[0]] == pytest.approx([1.28, -1.64, 1.64], abs=0.12)


def test_every_member_of_a_pipeline_gives_the_quantile(tmp_path):
    size = np.random.default_rng(0).uniform(1, 5, 3000)
    frame = pd.DataFrame({"size": size, "wait": size * np.random.default_rng(1).gamma(4, 5, 3000)})
    model = {"kind": "ann", "units": 8, "blend": True}
    train = {"loss": {"quantile": 0.9}, "epochs": 15, "learning_rate": 0.02, "folds": 1}
    paths = build(tmp_path, frame, "wait", model=model, train=train)

    answers = fourfold.load(paths.bundle).predict(frame)
    for half in (size < 3, size >= 3):
        assert (frame["wait"] <= answers["prediction"])[half].mean() == pytest.approx(0.9, abs=0.04)
    inside = frame["wait"].between(answers["prediction_low"], answers["prediction_high"])
    assert inside.mean() == pytest.approx(0.9, abs=0.04)
    for member in ("linear", "trees"):
        level = np.load(paths.baselines / "0" / member / "held_out.npy").mean()
        assert level == pytest.approx(answers["prediction"].mean(), rel=0.1)
    summary = read_json(paths.evaluation)
    assert summary["metric"] == "pinball"
    assert summary["baselines"]["constant"]["method"] == "the quantile of the training rows"
    assert not summary["cautions"]


@pytest.mark.parametrize(
    ("target", "loss", "words"),
    [
        ("left", "huber", "doesn't suit a target that is two classes"),
        ("change", "focal", "doesn't suit a target that is a number"),
        ("change", "poisson", "needs values of 0 or more"),
        ("change", "hubert", "Did you mean 'huber'"),
        ("change", {"quantile": 90}, "between 0 and 1"),
        ("change", {"mae": 1}, "Write `loss: mae`"),
        ("change", {"quantile": 0.1, "huber": 1}, "one loss"),
    ],
)
def test_a_loss_that_cannot_be_used(tmp_path, target, loss, words):
    frame = customers(60).assign(change=np.random.default_rng(2).normal(size=60))
    with pytest.raises(FourfoldError, match=rf"train\.loss.*{words}"):
        build(tmp_path, frame, target, ["configure", "ingest"], train={"loss": loss})
