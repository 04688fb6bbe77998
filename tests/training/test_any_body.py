"""The loop trains bodies that Fourfold didn't build, as Keras does."""

from dataclasses import replace

import keras
import numpy as np
import pytest
from made_examples import made, network_for, trained

from fourfold.training.batches import NO_ROW, shuffled_batches
from fourfold.training.fit import Fit

pytestmark = pytest.mark.xdist_group("any-body")
LAYOUT, EXAMPLES = made("ann", "regression", rows=70)  # the last batch is short
SGD = {"optimizer": "sgd", "learning_rate": 0.05, "epochs": 2, "batch_size": 32}


class Penalised(keras.layers.Layer):
    def call(self, values):
        self.add_loss(keras.ops.mean(keras.ops.square(values - 1)))
        return values


class Halves(keras.layers.Layer):
    def call(self, values):
        return values[:, :3], keras.ops.tanh(values[:, 3:])


def dense(units, **options):
    return keras.layers.Dense(units, kernel_initializer=keras.initializers.HeNormal(1), **options)


# All have weights of the same shapes, so one's compiled steps must not be taken for another's.
BODIES = {
    "plain": lambda x: dense(6)(x),
    "kernel regulariser": lambda x: dense(6, kernel_regularizer=keras.regularizers.L2(0.1))(x),
    "activity regulariser": lambda x: dense(6, activity_regularizer=keras.regularizers.L2(0.01))(x),
    "add_loss": lambda x: Penalised()(dense(6)(x)),
    "two outputs": lambda x: keras.layers.Concatenate()(Halves()(dense(6)(x))[::-1]),
}


def network_of(hidden, train):
    features = keras.Input((4,), name="features")
    body = keras.Model({"features": features}, dense(1)(hidden(features * 0.3)))
    plain = network_for({"kind": "ann", "recipe": "plain"}, train, LAYOUT, EXAMPLES)
    return replace(plain, trunk=body, top=body)


@pytest.mark.parametrize("name", BODIES)
def test_same_weights_and_loss_as_keras(name):
    fit = trained(Fit(network_of(BODIES[name], SGD), EXAMPLES, None))

    reference = network_of(BODIES[name], SGD).model
    start = reference.get_weights()
    reference.compile(keras.optimizers.SGD(0.05), "mse", jit_compile=False)
    losses = []
    for epoch in range(2):
        for rows in shuffled_batches(70, 32, None, np.random.default_rng([42, epoch])):
            batch = EXAMPLES.take(rows[rows != NO_ROW])
            reference.reset_metrics()
            loss = reference.train_on_batch({"features": batch.inputs["features"]}, batch.truths[0])
            losses.append(loss * len(batch))

    ends = reference.get_weights()
    assert np.abs(ends[0] - start[0]).max(axis=0).min() > 1e-4  # every unit learned
    for ours, theirs in zip(fit.network.model.get_weights(), ends, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=3e-5)
    assert fit.progress.history[-1]["loss"] == pytest.approx(sum(losses[3:]) / 70, rel=1e-4)


@pytest.mark.parametrize("after", [keras.layers.Identity, Penalised], ids=["fused", "step by step"])
def test_noise_is_drawn_anew_for_each_step_and_repeats_by_seed(after):
    def losses(seed, rows=32):
        """Every row is the same and nothing is learned, so only the noise moves the loss."""
        train = SGD | {"epochs": 4, "learning_rate": 1e-12, "seed": seed}
        network = network_of(lambda x: after()(keras.layers.GaussianNoise(1.0)(x)), train)
        same = EXAMPLES.take(np.zeros(rows, int))
        history = trained(Fit(network, same, same)).progress.history
        assert len({round(entry["val_loss"], 5) for entry in history}) == 1
        return [round(entry["loss"], 4) for entry in history]

    first = losses(1)
    assert len(set(first)) == 4
    assert losses(1) == first
    assert not set(losses(2)) & set(first)
    # A second step with the first one's noise would leave the epoch's mean as it was.
    assert not set(losses(1, rows=64)) & set(first)
