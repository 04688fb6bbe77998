"""The textbook recipes in hand-written JAX: `jax_peer.py RECIPE ROWS.npz EPOCHS`. Prints JSON.

A table's epoch is one compiled scan. With a fourth word, texts of like length share a batch.
"""

import json
import math
import sys
import time
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

RANDOM = np.random.default_rng(0)
SHAPES = {
    "ann": [(12, 6), (6, 6), (6, 1)],
    "wide_deep": [(8, 30), (30, 30), (38, 1)],
    "rnn": [(10_000, 128), (128, 128), (128, 128), (128, 1)],
    "cnn": [(3, 3, 1, 32), (5408, 300), (300, 100), (100, 10)],
}
OPTIMIZERS = {
    "ann": optax.adam(0.001),
    "wide_deep": optax.sgd(0.001),
    "rnn": optax.chain(optax.clip_by_global_norm(1.0), optax.adam(0.001)),
    "cnn": optax.sgd(0.01),
}


def layer(shape: tuple[int, ...]) -> tuple[Any, Any]:
    limit = math.sqrt(6 / math.prod(shape[:-2]) / sum(shape[-2:]))
    return jnp.asarray(RANDOM.uniform(-limit, limit, shape), "float32"), jnp.zeros(shape[-1])


def hidden(layers: list, x: Any) -> Any:
    for kernel, bias in layers:
        x = jax.nn.relu(x @ kernel + bias)
    return x


def features(name: str, layers: list, x: Any) -> Any:
    if name == "rnn":
        (words, _), (kernel, bias), (recurrent, _) = layers
        steps = words[x.T] @ kernel + bias
        start = jnp.zeros(steps.shape[1:])
        return jax.lax.scan(lambda h, x: (jax.nn.relu(x + h @ recurrent), None), start, steps)[0]
    if name == "cnn":
        order = ("NHWC", "HWIO", "NHWC")
        x = jax.lax.conv_general_dilated(x, layers[0][0], (1, 1), "VALID", None, None, order)
        x = jax.nn.relu(x.reshape(-1, 13, 2, 13, 2, 32).max((2, 4)) + layers[0][1])
        return hidden(layers[1:], x.reshape(len(x), -1))
    return jnp.hstack([x, hidden(layers, x)]) if name == "wide_deep" else hidden(layers, x)


def loss(name: str, layers: list, x: Any, y: Any) -> Any:
    logits = features(name, layers[:-1], x) @ layers[-1][0] + layers[-1][1]
    if name == "cnn":
        return optax.softmax_cross_entropy_with_integer_labels(logits, y.astype(int)).mean()
    each = optax.squared_error if name == "wide_deep" else optax.sigmoid_binary_cross_entropy
    return each(logits[:, 0], y.astype("float32")).mean()


def batches(x: np.ndarray, y: np.ndarray, size: int, by_length: bool) -> list[tuple]:
    order = RANDOM.permutation(len(y))[: len(y) // size * size]
    if not by_length:
        return [(x[rows], y[rows]) for rows in order.reshape(-1, size)]
    lengths = np.count_nonzero(x, axis=1)
    groups = RANDOM.permutation(order[np.argsort(lengths[order])].reshape(-1, size))
    # Each length is compiled anew, so there are only eight.
    return [(x[rows, -math.ceil(lengths[rows].max() / 64) * 64 :], y[rows]) for rows in groups]


def main(name: str, file: str, count: str, by_length: str = "") -> None:
    rows, optimizer = dict(np.load(file)), OPTIMIZERS[name]
    x, y, layers = rows["train_x"], rows["train_y"], [layer(shape) for shape in SHAPES[name]]
    state, held_loss = (layers, optimizer.init(layers)), jax.jit(partial(loss, name))

    @partial(jax.jit, donate_argnums=0)
    def step(state: tuple, batch: tuple) -> tuple[tuple, None]:
        updates, slots = optimizer.update(jax.grad(loss, 1)(name, state[0], *batch), state[1])
        return (optax.apply_updates(state[0], updates), slots), None

    scanned, ends = jax.jit(partial(jax.lax.scan, step)), [time.perf_counter()]
    for _ in range(int(count)):
        if name in ("ann", "wide_deep"):
            order = RANDOM.permutation(len(y))[: len(y) // 32 * 32].reshape(-1, 32)
            state = scanned(state, (x[order], y[order]))[0]
            held = [(rows["held_x"], rows["held_y"])]
        else:
            for batch in batches(x, y, 32, bool(by_length)):
                state = step(state, batch)[0]
            held = batches(rows["held_x"], rows["held_y"], 100, bool(by_length))
        last = np.mean([held_loss(state[0], *batch) for batch in held])
        ends.append(time.perf_counter())
    print(json.dumps({"epochs": np.diff(ends).tolist(), "loss": float(last)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
