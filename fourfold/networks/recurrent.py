"""The network for texts."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from ..errors import SettingError
from ..examples import Examples
from ..layout import Layout
from ..params.model import RnnSettings
from . import ngrams
from .family import Defaults, Family, Forward, Part, Seeds, Tensor
from .parts import answer, check_size, dense, dropout, glorot, uniform
from .recurrence import run_layer

_CELLS = {"simple": layers.SimpleRNN, "gru": layers.GRU, "lstm": layers.LSTM}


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


def build(settings: RnnSettings, layout: Layout, examples: Examples, seeds: Seeds) -> keras.Model:
    widths = settings.widths
    if not widths:
        raise SettingError("model.layers", "is 0, but an rnn needs a recurrent layer. Set it to 1.")
    assert settings.embedding is not None and settings.cell is not None
    check_size(layout.vocabulary * settings.embedding)
    check_size(4 * sum(units * units for units in widths))
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    inputs = {"tokens": tokens}
    is_word = ops.not_equal(tokens, 0)
    x = layers.Embedding(
        layout.vocabulary, settings.embedding, uniform(0.05, seeds), name="word_vectors"
    )(tokens)

    def recurrent(units: int, sequences: bool, name: str, backwards: bool = False) -> keras.Layer:
        return _CELLS[settings.cell or ""](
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

    if settings.pooling != "last":
        x = _pool(x, tokens, settings.pooling)
    x = dropout(x, settings.dropout, seeds, "dropout")
    logits = dense(x, layout.outputs, None, seeds, "logits")
    if settings.wide and layout.ngram_ids:
        inputs["ngrams"] = keras.Input((None,), dtype="int32", name="ngrams")
        logits = ngrams.blend(logits, inputs["ngrams"], layout)
    return keras.Model(inputs, answer(logits, layout), name="rnn")


def _pool(states: Tensor, tokens: Tensor, pooling: str | None) -> Tensor:
    """(rows, time, units) to (rows, units), the same however much padding follows the words."""
    present = ops.expand_dims(ops.cast(ops.not_equal(tokens, 0), "float32"), -1)
    if pooling == "max":
        return ops.max(ops.multiply(ops.relu(states), present), axis=1)
    return ops.divide(ops.sum(states * present, axis=1), ops.maximum(ops.sum(present, axis=1), 1.0))


def forward(model: keras.Model) -> Forward:
    embedding = model.get_layer("word_vectors")
    stack = [layer for layer in model.layers if layer.name.startswith("recurrent_")]
    head = Part(model, {"states": stack[-1].output}, model.get_layer("logits").output)

    def call(inputs: dict[str, Tensor], training: bool) -> Tensor:
        tokens = tf.transpose(inputs["tokens"])
        is_word = tf.expand_dims(tokens != 0, -1)
        shape = (-1, tokens.shape[1])
        words, places = tf.unique(tf.reshape(tokens, (-1,)))
        # oneDNN builds and keeps a kernel for each shape of product, so allow only a few.
        table = tf.gather(embedding.embeddings, tf.pad(words, [(0, -tf.size(words) % 128)]))
        states = run_layer(stack[0], table, tf.reshape(places, shape), is_word)
        for layer in stack[1:]:
            table = tf.reshape(states, (-1, states.shape[-1]))
            states = run_layer(layer, table, tf.reshape(tf.range(tf.size(tokens)), shape), is_word)
        if stack[-1].return_sequences:
            states = tf.transpose(states, (1, 0, 2))
        return head(inputs | {"states": states}, training)

    return Forward(call, fused=False)


FAMILY = Family(defaults, build, forward, ngrams.fit)
