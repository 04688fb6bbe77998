"""Shapes that the loop wasn't tuned for: one model and random data, by it and by `fit`."""

import statistics
import sys
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from fourfold.data.examples import Examples, Layout
from fourfold.params.model import ModelSettings
from fourfold.params.train import TrainSettings
from fourfold.targets.classes import TwoClasses
from fourfold.training.runtime import load_tensorflow

from .commands import print_row
from .loop_alone import timed_epochs

ANN, RNN = {"kind": "ann", "units": 64}, {"kind": "rnn", "units": 64, "embedding": 64}
CNN = {"kind": "cnn", "units": 64}
# The model, the rows, and the batch size.
SHAPES: dict[str, tuple[dict[str, Any], int, int]] = {
    "500 rows": (ANN, 500, 32),
    "a million rows, batch 512": (ANN, 1_000_000, 512),
    "dropout": (ANN | {"dropout": 0.3}, 10_000, 32),
    "1024 units": (ANN | {"units": 1024}, 3_200, 32),
    "1024 units, dropout, batch 512": (ANN | {"units": 1024, "dropout": 0.3}, 10_240, 512),
    "GRU": (RNN | {"cell": "gru"}, 640, 32),
    "two-way LSTM": (RNN | {"cell": "lstm", "bidirectional": True}, 640, 32),
    "GRU, batch 512": (RNN | {"cell": "gru"}, 2_048, 512),
    "64x64 colour, one convolution": (CNN | {"filters": [32]}, 640, 32),
    "64x64 colour, batch 512": (CNN | {"filters": [32]}, 1_024, 512),
    "64x64 colour, three convolutions": (CNN | {"filters": [16, 32, 64]}, 640, 32),
    "the same, normalised": (CNN | {"filters": [16, 32, 64], "batch_norm": True}, 640, 32),
}


def random_examples(kind: str, rows: int) -> tuple[Layout, Examples]:
    random, targets = np.random.default_rng(0), [TwoClasses("y", [0, 1])]
    if kind == "rnn":
        tokens = np.minimum(random.zipf(1.2, (rows, 128)), 9_999).astype(np.int32)
        tokens[np.arange(128) >= random.integers(32, 129, (rows, 1))] = 0
        layout, inputs = Layout(targets, arrays={"tokens": 10_000}), {"tokens": tokens}
    elif kind == "cnn":
        pixels = random.integers(256, size=(rows, 64, 64, 3), dtype=np.uint8)
        layout, inputs = Layout(targets, arrays={"pixels": (64, 64, 3)}), {"pixels": pixels}
    else:
        features = random.standard_normal((rows, 30), np.float32)
        layout, inputs = Layout(targets, features=30), {"features": features}
    return layout, Examples(inputs, [random.integers(2, size=rows, dtype=np.int32)])


def main() -> None:
    load_tensorflow()
    from fourfold.networks.network import build_network
    from fourfold.training.fit import Fit

    from .plain_keras import timed_fit

    print_row("shape", "Fourfold, s an epoch", "plain `fit`", "ratio", "first epoch, s", "`fit`'s")
    for name, (model, rows, batch_size) in SHAPES.items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        layout, examples = random_examples(model["kind"], rows)
        settings = TypeAdapter(ModelSettings).validate_python(model)
        train = TrainSettings(batch_size=batch_size, epochs=5)
        network = build_network(settings, train, layout, examples)
        ours = timed_epochs(Fit(network, examples, None))["epochs"]
        network.model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
        theirs = timed_fit(
            network.model, examples.inputs, examples.truths[0], batch_size=batch_size, epochs=5
        )
        fast, plain = statistics.median(ours[1:]), statistics.median(theirs[1:])
        firsts = (f"{each[0]:.1f}" for each in (ours, theirs))
        print_row(name, f"{fast:.3f}", f"{plain:.3f}", f"{plain / fast:.1f}x", *firsts)


if __name__ == "__main__":
    main()
