"""Early stopping, divergence, chunks and checkpoints."""

import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_examples import fit_for, inputs_of, layout_for, made, trained

from fourfold.core.arrays import take
from fourfold.core.errors import SettingError
from fourfold.data.examples import Examples, trimmed
from fourfold.params.train import TrainSettings
from fourfold.training import batches, loop
from fourfold.training.runtime import load_tensorflow
from fourfold.training.stopping import Progress, Standing
from fourfold.training.whole_run import train_to_the_end

# One worker compiles this network once for all of them.
pytestmark = pytest.mark.xdist_group("training-run")
MODEL = {"kind": "ann", "units": 8, "dropout": 0.2}
LAYOUT, EXAMPLES = made("ann", rows=150)


def weights(fit):
    return np.concatenate([weight.ravel() for weight in fit.network.model.get_weights()])


def test_early_stopping_restores_the_best_weights():
    opposite = Examples(EXAMPLES.inputs, [1 - EXAMPLES.truths[0]])
    train = {"epochs": 50, "patience": 3, "learning_rate": 0.05}
    fit = trained(fit_for(MODEL, train, LAYOUT, EXAMPLES, opposite))
    done = fit.progress
    assert done.stopped_early
    assert len(done.history) == done.best_epoch + 3
    chances = fit.network.model(inputs_of(fit.network.model, opposite)).numpy()[:, 0]
    loss = -np.log(np.where(opposite.truths[0], chances, 1 - chances)).mean()
    assert loss == pytest.approx(done.history[done.best_epoch - 1]["val_loss"], rel=1e-4)


def test_a_diverging_run_ends_with_advice(tmp_path):
    layout, examples = made("ann", "regression")
    fit = fit_for(MODEL, {"optimizer": "sgd", "learning_rate": 1e4}, layout, examples)
    with pytest.raises(SettingError, match=r"train.learning_rate is 10000.*Try 1000"):
        train_to_the_end([fit], tmp_path, "data")


def test_clipping_is_not_advised_to_a_run_that_clips(tmp_path):
    layout, examples = made("ann", "regression")
    train = {"optimizer": "sgd", "learning_rate": 1e12, "clip_norm": 1}
    with pytest.raises(SettingError, match=r"Try 1e\+11\.$"):
        train_to_the_end([fit_for(MODEL, train, layout, examples)], tmp_path, "data")


# The smaller one leaves each gradient finite, and overflows only their norm.
@pytest.mark.parametrize("size", [1e12, 1e30])
@pytest.mark.parametrize("clip_norm", [0, 1])
def test_a_batch_that_overflows_spoils_nothing(size, clip_norm, tmp_path):
    layout, examples = made("ann", "regression", rows=600)
    _, unseen = made("ann", "regression", seed=1)
    examples.inputs["features"][7] = size
    train = {"epochs": 15, "learning_rate": 0.02, "clip_norm": clip_norm}
    train_to_the_end([fit := fit_for(MODEL, train, layout, examples, unseen)], tmp_path, "data")
    assert fit.progress.history[-1]["val_loss"] < 0.7 * unseen.truths[0].var()


# Over 200 words, the smaller gain overflows only the gradient's norm, and the larger the states.
@pytest.mark.parametrize("gain", [1.4, 2])
def test_a_recurrence_that_explodes_on_long_texts_still_trains(gain, tmp_path):
    layout, examples = made("rnn", rows=320, length=6)
    tokens = np.pad(examples.inputs["tokens"], ((0, 0), (0, 194)))
    tokens[:8] = np.arange(5, 13)[:, None]
    model = {"kind": "rnn", "units": 5, "embedding": 4, "activation": "relu"}
    fit = fit_for(model, {"epochs": 3}, layout, Examples({"tokens": tokens}, examples.truths))
    for weight in fit.network.model.weights:
        if weight.name == "recurrent_kernel":
            weight.assign(gain * np.eye(5))
    start = weights(fit)
    train_to_the_end([fit], tmp_path, "data")
    assert 0.005 < np.abs(weights(fit) - start).max() < 0.1


@pytest.mark.parametrize("average_weights", [False, True])
def test_a_short_image_run_answers_as_it_trained(average_weights):
    random, colours = np.random.default_rng(0), np.arange(90, dtype=np.int32) % 3
    pixels = random.integers(0, 20, (90, 24, 96, 3)) + 200 * np.eye(3)[colours, None, None]
    examples = Examples({"pixels": pixels.astype(np.uint8)}, [colours])
    layout, seen = (
        layout_for("multiclass", arrays={"pixels": (24, 96, 3)}),
        examples.take(np.arange(63)),
    )
    train = {"epochs": 6, "average_weights": average_weights}
    model = trained(fit_for({"kind": "cnn"}, train, layout, seen)).network.model
    assert (model(examples.inputs).numpy().argmax(1) == colours).all()


def kept_epoch(task, targets, *epochs):
    progress, layout = Progress(), layout_for(task, 4)
    for logits in epochs:
        progress.history.append({})
        progress.keeps(Standing.of(layout, layout.targets[0].activate(logits), [targets]))
    return progress.best_epoch


@pytest.mark.parametrize("sureness", [2, 8, 50])
def test_the_kept_epoch_is_the_more_accurate_however_overconfident(sureness):
    targets = np.arange(400) % 4

    def logits(share_right, size):
        return size * np.eye(4)[np.where(np.arange(400) < 400 * share_right, targets, targets - 1)]

    modest, better = logits(0.47, 1), logits(0.56, sureness)
    assert kept_epoch("multiclass", targets, modest, better) == 2
    assert kept_epoch("multiclass", targets, better, modest) == 1


def test_of_epochs_that_score_alike_the_lower_loss_is_kept():
    targets = np.arange(40) % 2
    signs = 2.0 * targets[:, None] - 1
    assert kept_epoch("binary", targets, signs, 3 * signs, 2 * signs) == 2


def test_a_step_turns_tf32_off_even_if_tensorflow_was_started_before():
    tensorflow = load_tensorflow()
    tensorflow.config.experimental.enable_tensor_float_32_execution(True)
    load_tensorflow(lean=True)
    assert not tensorflow.config.experimental.tensor_float_32_execution_enabled()


def test_small_chunks_give_the_same_weights(monkeypatch):
    whole = trained(fit_for(MODEL, {"epochs": 2}, LAYOUT, EXAMPLES))
    monkeypatch.setattr(loop, "CHUNK_BYTES", 3000)
    chunked = trained(fit_for(MODEL, {"epochs": 2}, LAYOUT, EXAMPLES))
    np.testing.assert_allclose(weights(chunked), weights(whole), atol=1e-6)


def test_averaged_weights_are_the_weighted_mean_of_the_steps():
    def after(epochs, **train):  # one step an epoch
        train |= {"epochs": epochs, "batch_size": 150, "learning_rate": 0.1}
        return weights(trained(fit_for(MODEL, train, LAYOUT, EXAMPLES)))

    expected = after(1) / 9 + after(2) * 8 / 9
    np.testing.assert_allclose(after(2, average_weights=True), expected, atol=1e-5)


def test_dropout_draws_a_new_mask_for_each_step():
    same_row = EXAMPLES.take(np.zeros(32, int))
    fit = trained(fit_for(MODEL, {"epochs": 4, "learning_rate": 1e-12}, LAYOUT, same_row))
    assert len({round(entry["loss"], 5) for entry in fit.progress.history}) == 4


@pytest.mark.parametrize(
    ("first", "second", "origin", "resumes"),
    [
        ({"epochs": 4}, {"epochs": 8}, "data", True),
        ({"epochs": 4, "patience": 9}, {"epochs": 8, "patience": 9}, "data", True),
        ({"epochs": 8}, {"epochs": 4}, "data", False),
        ({"epochs": 4}, {"epochs": 8}, "other data", False),
        ({"epochs": 4}, {"epochs": 8, "learning_rate": 0.01}, "data", False),
        ({"epochs": 4, "schedule": "cosine"}, {"epochs": 8, "schedule": "cosine"}, "data", False),
    ],
)
def test_a_second_run_ends_as_a_straight_one(first, second, origin, resumes, tmp_path, caplog):
    def run(train, folder, origin):
        fit = fit_for(MODEL, train, LAYOUT, EXAMPLES, made("ann", seed=1)[1])
        train_to_the_end([fit], tmp_path / folder, origin)
        return fit

    caplog.set_level(logging.INFO, "fourfold")
    run(first, "twice", "data")
    again, straight = run(second, "twice", origin), run(second, "once", origin)
    assert ("after epoch 4" in caplog.text) == resumes
    assert weights(again).tobytes() == weights(straight).tobytes()
    assert again.progress == straight.progress
    assert len(list((tmp_path / "twice" / "checkpoint").iterdir())) == 1


def test_a_damaged_checkpoint_starts_afresh(tmp_path):
    first, second = (fit_for(MODEL, {"epochs": 3}, LAYOUT, EXAMPLES) for _ in range(2))
    train_to_the_end([first], tmp_path, "data")
    (saved,) = (tmp_path / "checkpoint").iterdir()
    saved.write_bytes(saved.read_bytes()[:200])
    train_to_the_end([second], tmp_path, "data")
    assert weights(second).tobytes() == weights(first).tobytes()


def test_tensorboard_gets_every_epoch(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    fit = fit_for(MODEL, {"epochs": 3, "tensorboard": True}, LAYOUT, EXAMPLES)
    train_to_the_end([fit], tmp_path, "data")
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in events.Tensors("loss")] == [1, 2, 3]


def test_class_weights():
    balanced = fit_for(MODEL, {"class_weights": "balanced"}, LAYOUT, EXAMPLES)
    assert np.bincount(EXAMPLES.truths[0], balanced.row_weights[:, 0]) == pytest.approx([75, 75])
    with pytest.raises(SettingError, match=r"'bb', which is not a class\. Did you mean 'b'"):
        fit_for(MODEL, {"class_weights": {"bb": 2}}, LAYOUT, EXAMPLES)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 300), st.integers(1, 70), st.booleans())
def test_an_epoch_sees_every_row_once(count, batch_size, by_length):
    random = np.random.default_rng(count)
    lengths = random.integers(0, 50, count) if by_length else None
    rows = batches.shuffled_batches(count, batch_size, lengths, random)
    assert sorted(rows[rows != batches.NO_ROW]) == list(range(count))
    assert (rows[:, 0] != batches.NO_ROW).all()


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(0, 3000), st.integers(1, 500))
def test_trimming_keeps_every_word(words, padding):
    tokens = np.array([[7] * words + [0] * padding])
    kept = trimmed("tokens", tokens)
    assert kept.sum() == tokens.sum()
    assert kept.shape[1] == max(words, 1)


@pytest.mark.parametrize("schedule", ["cosine", "linear", "exponential"])
def test_schedules_warm_up_and_then_fall(schedule):
    train = TrainSettings(learning_rate=0.1, epochs=10, schedule=schedule)
    rates = np.concatenate([batches.learning_rates(train, epoch, 20) for epoch in range(10)])
    peak = rates.argmax()
    assert rates[peak] == pytest.approx(0.1, rel=0.02)
    assert (np.diff(rates[: peak + 1]) > 0).all()
    assert (np.diff(rates[peak:]) < 0).all()
    assert rates[-1] < 0.002


def test_augmentation_moves_a_picture_without_changing_it():
    pixels = np.zeros((200, 32, 32, 3), np.uint8)
    pixels[:, 10, 8] = (1, 2, 3)

    def spots(kinds):
        changed = batches.augmented({"pixels": pixels}, kinds, np.random.default_rng(0))["pixels"]
        assert (changed.sum((1, 2)) == (1, 2, 3)).all()
        return {(y, x) for _, y, x in np.argwhere(changed[..., 0])}

    assert spots(["shift"]) == {(y, x) for y in range(8, 13) for x in range(6, 11)}
    assert spots(["mirror"]) == {(10, 8), (10, 23)}


def test_rows_of_a_large_mapped_file(tmp_path, monkeypatch):
    monkeypatch.setattr("fourfold.core.arrays._SMALL_BYTES", 1000)
    values = np.arange(30_000).reshape(-1, 6)
    np.save(tmp_path / "values.npy", values)
    rows = np.random.default_rng(0).integers(len(values), size=700)
    assert (take(np.load(tmp_path / "values.npy", mmap_mode="r"), rows) == values[rows]).all()
