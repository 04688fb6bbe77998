"""From the same start weights and batches, the loop ends where Keras's own training step does."""

import numpy as np
import pytest
from made_examples import fit_for, inputs_of, made, network_for, trained

from fourfold.training.batches import NO_ROW, learning_rates, shuffled_batches

LOSSES = {
    "binary": "binary_crossentropy",
    "multiclass": "sparse_categorical_crossentropy",
    "regression": "mse",
}
ANN = {"kind": "ann", "units": 5}
RNN = {"kind": "rnn", "units": 5, "embedding": 4}
CNN = {"kind": "cnn", "filters": [18], "units": 6}  # enough to run as a matrix product
# Plain SGD passes a wrong gradient straight on to the weights, where Adam would rescale it.
SGD = {"optimizer": "sgd", "learning_rate": 0.1}

CASES = {
    "adam": (ANN, {"optimizer": "adam"}, "binary"),
    "adamw": (ANN, {"optimizer": "adamw", "weight_decay": 0.5, "schedule": "cosine"}, "binary"),
    "nadam": (ANN, {"optimizer": "nadam"}, "multiclass"),
    "rmsprop": (ANN, {"optimizer": "rmsprop", "momentum": 0.5}, "regression"),
    "adagrad": (ANN, {"optimizer": "adagrad", "learning_rate": 0.05}, "binary"),
    "class weights": (ANN, SGD | {"momentum": 0.9, "class_weights": {"B": 3}}, "multiclass"),
    "wide and deep": (
        {
            "kind": "wide_deep",
            "units": 5,
            "join_first_layer": True,
            "number_embedding": "piecewise",
        },
        SGD | {"clip_norm": 0.3},
        "regression",
    ),
    "simple rnn": (RNN | {"activation": "relu"}, {"optimizer": "adam"}, "binary"),
    "two simple layers": (RNN | {"layers": 2, "pooling": "mean"}, SGD, "regression"),
    "gru": (RNN | {"cell": "gru", "bidirectional": True, "pooling": "max"}, SGD, "multiclass"),
    "lstm": (RNN | {"cell": "lstm", "bidirectional": True}, SGD, "binary"),
    # These texts span several of the recurrence's blocks. An odd batch has no halves.
    "long texts": (RNN | {"layers": 2, "bidirectional": True, "pooling": "mean"}, SGD, "binary"),
    "long texts, odd batch": (RNN | {"cell": "lstm"}, SGD | {"batch_size": 31}, "binary"),
    "long texts, gru": (RNN | {"cell": "gru", "pooling": "max"}, SGD, "regression"),
    "one convolution": (CNN, SGD, "multiclass"),
    "strided": (CNN | {"stride": 2, "pool_size": 1}, {"optimizer": "adam"}, "regression"),
    "two convolutions": (CNN | {"filters": [3, 4], "padding": "same"}, SGD, "multiclass"),
    "no pooling": (CNN | {"filters": [3, 4], "stride": 2, "pool_size": 1}, SGD, "binary"),
    "normalised": (CNN | {"filters": [3, 4], "padding": "same", "batch_norm": True}, SGD, "binary"),
}


def with_dense_gradients(optimizer):
    """On TensorFlow, Keras squares each occurrence's share of an embedding's gradient instead of
    their sum. Summing first gives the optimizer as published, and as Keras's other backends run it.
    """
    import tensorflow as tf

    apply = optimizer.apply
    optimizer.apply = lambda parts, weights: apply([*map(tf.convert_to_tensor, parts)], weights)
    return optimizer


@pytest.mark.parametrize("case", CASES)
def test_same_weights_and_loss_as_keras(case):
    from fourfold.training.replica import make_optimizer

    model, train, task = CASES[case]
    train = {"epochs": 2, "batch_size": 32, "learning_rate": 0.01} | train
    length = 150 if "long texts" in case else 12
    layout, examples = made(model["kind"], task, rows=70, length=length)  # the last batch is short
    fit = trained(fit_for(model, train, layout, examples))

    reference = network_for(model, train, layout, examples)
    start = reference.model.get_weights()
    optimizer = with_dense_gradients(make_optimizer(reference.training))
    optimizer.global_clipnorm = reference.training.clip_norm or None
    reference.model.compile(optimizer, LOSSES[task], jit_compile=False)
    losses = []
    for epoch in range(2):
        random = np.random.default_rng([42, epoch])
        batches = shuffled_batches(70, train["batch_size"], fit.lengths, random)
        for rows, rate in zip(batches, learning_rates(reference.training, epoch, 3), strict=True):
            batch = examples.take(rows[rows != NO_ROW])
            reference.model.optimizer.learning_rate = rate
            weights = np.where(batch.truths[0] == 1, 3.0, 1.0) if "class_weights" in train else None
            reference.model.reset_metrics()
            loss = reference.model.train_on_batch(
                inputs_of(reference.model, batch), batch.truths[0], sample_weight=weights
            )
            losses.append(loss * len(batch))

    ends = reference.model.get_weights()
    assert max(np.abs(end - first).max() for end, first in zip(ends, start, strict=True)) > 0.01
    for ours, theirs in zip(fit.network.model.weights, ends, strict=True):
        if not ours.name.startswith("moving_"):  # which the loop measures afresh
            np.testing.assert_allclose(ours.numpy(), theirs, atol=3e-5)
    assert fit.progress.history[-1]["loss"] == pytest.approx(sum(losses[3:]) / 70, rel=1e-4)
