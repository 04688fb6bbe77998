"""The tower for texts that are read in order."""

from collections.abc import Callable
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from ..core.errors import SettingError
from ..data.examples import Layout
from ..params.model import RnnSettings
from .family import Defaults, Family, Seeds, Tensor, Tower
from .parts import check_size, glorot, uniform
from .recurrence import run_layer

CELLS = {"simple": layers.SimpleRNN, "gru": layers.GRU, "lstm": layers.LSTM}


def defaults(settings: RnnSettings, layout: Layout, rows: int) -> Defaults:
    shared = {"layers": 1, "activation": "tanh", "bidirectional": False}
    if not settings.is_tuned:
        plain = {"embedding": 128, "units": 128, "cell": "simple", "pooling": "last", "wide": False}
        return Defaults(shared | plain, {"epochs": 10, "clip_norm": 1.0})
    return Defaults(
        shared
        | {"embedding": 64, "units": 64, "cell": "gru", "pooling": "max", "wide": True}
        | {"dropout": 0.3},
        {
            "batch_size": 32 if rows < 10_000 else 64 if rows < 200_000 else 256,
            "epochs": int(np.clip(45_000 // rows, 2, 10)),
            "learning_rate": 0.005,
            "clip_norm": 1.0,
        },
    )


def tower(settings: RnnSettings, tokens: Tensor, vocabulary: int, seeds: Seeds) -> Tower:
    widths = settings.widths
    if not widths:
        raise SettingError("model.layers", "is 0, but an rnn needs a recurrent layer. Set it to 1.")
    assert settings.embedding is not None and settings.cell is not None
    check_size(vocabulary * settings.embedding)
    check_size(4 * sum(units * units for units in widths))
    is_word = ops.not_equal(tokens, 0)
    x = layers.Embedding(vocabulary, settings.embedding, uniform(0.05, seeds), name="word_vectors")(
        tokens
    )

    def recurrent(units: int, sequences: bool, name: str, backwards: bool = False) -> keras.Layer:
        return CELLS[settings.cell or ""](
            units,
            activation=settings.activation,
            kernel_initializer=glorot(seeds),
            recurrent_initializer=keras.initializers.Orthogonal(seed=next(seeds)),
            return_sequences=sequences,
            go_backwards=backwards,
            name=name,
        )

    for depth, units in enumerate(widths, 1):
        name = f"recurrent_{depth}"
        sequences = depth < len(widths) or settings.pooling != "last"
        layer = recurrent(units, sequences, name)
        if settings.bidirectional:
            backward = recurrent(units, sequences, f"{name}_back", backwards=True)
            layer = layers.Bidirectional(layer, backward_layer=backward, name=name)
        x = layer(x, mask=is_word)

    model = keras.Model(tokens, x, name=f"{tokens.name}_tower")
    return Tower(model, partial(_run, model), False, partial(_pool, settings.pooling))


def _pool(pooling: str | None, states: Tensor, tokens: Callable[[], Tensor], _: bool) -> Tensor:
    """(rows, time, units) to (rows, units), the same however much padding follows the words."""
    if pooling == "last":
        return states
    present = ops.expand_dims(ops.cast(ops.not_equal(tokens(), 0), "float32"), -1)
    if pooling == "max":
        return ops.max(ops.multiply(ops.relu(states), present), axis=1)
    return ops.divide(ops.sum(states * present, axis=1), ops.maximum(ops.sum(present, axis=1), 1.0))


def _run(model: keras.Model, tokens: Tensor, training: bool) -> Tensor:
    stack = [layer for layer in model.layers if layer.name.startswith("recurrent_")]
    tokens = tf.transpose(tokens)
    is_word, shape = tf.expand_dims(tokens != 0, -1), (-1, tokens.shape[1])
    words, places = tf.unique(tf.reshape(tokens, (-1,)))
    # oneDNN builds and keeps a kernel for each shape of product, so allow only a few.
    words = tf.pad(words, [(0, -tf.size(words) % 128)])
    table = tf.gather(model.get_layer("word_vectors").embeddings, words)
    states = run_layer(stack[0], table, tf.reshape(places, shape), is_word)
    for layer in stack[1:]:
        table = tf.reshape(states, (-1, states.shape[-1]))
        states = run_layer(layer, table, tf.reshape(tf.range(tf.size(tokens)), shape), is_word)
    return tf.transpose(states, (1, 0, 2)) if stack[-1].return_sequences else states


FAMILY = Family(defaults, "tokens", tower)
