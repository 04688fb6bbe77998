"""Small learnable data for each family, already encoded."""

import numpy as np
from pydantic import TypeAdapter

from fourfold.data.examples import Examples, Layout
from fourfold.params.model import ModelSettings
from fourfold.params.train import TrainSettings
from fourfold.targets import TARGETS
from fourfold.training.runtime import load_tensorflow

load_tensorflow()

from fourfold.networks.network import build_network  # noqa: E402
from fourfold.training.finishing import finish  # noqa: E402
from fourfold.training.fit import Fit  # noqa: E402
from fourfold.training.loop import train_epochs  # noqa: E402
from fourfold.training.reuse import attached  # noqa: E402


def layout_for(task, classes=3, **sizes):
    """One target. Its classes are `a`, `b` and so on."""
    count = {"binary": 2, "regression": 0}.get(task, classes)
    return Layout([TARGETS[task]("y", list("abcdefghij"[:count]))], **sizes)


def made(kind, task="binary", rows=70, seed=0, length=12, ngrams=False):
    random = np.random.default_rng(seed)
    classes = random.integers(3 if task == "multiclass" else 2, size=rows).astype(np.int32)
    if kind == "rnn":
        tokens = random.integers(5, 30, (rows, length)).astype(np.int32)
        lengths = random.integers(1, length + 1, rows)
        tokens[np.arange(rows), lengths - 1] = classes + 2
        tokens[np.arange(length) >= lengths[:, None]] = 0
        tokens[3] = 0
        inputs = {"tokens": tokens, "ngrams": tokens} if ngrams else {"tokens": tokens}
        layout = layout_for(task, arrays=dict(zip(inputs, (30, 32), strict=False)))
    elif kind == "cnn":
        pixels = random.integers(0, 100, (rows, 11, 10, 1)) + 70 * classes[:, None, None, None]
        pixels[:, :5] = 0  # a flat background makes ties in the pooling
        inputs = {"pixels": pixels.astype(np.uint8)}
        layout = layout_for(task, arrays={"pixels": (11, 10, 1)})
    else:
        inputs = {
            "features": (random.normal(size=(rows, 4)) + classes[:, None]).astype(np.float32),
            "categories": random.integers(9, size=(rows, 2)).astype(np.int32),
            "crosses": random.integers(7, size=(rows, 3)).astype(np.int32),
        }
        layout = layout_for(
            task, features=4, numbers=3, categories=2, category_ids=9, crosses=3, cross_ids=7
        )
    truth = classes.astype(np.float32) if task == "regression" else classes
    return layout, Examples(inputs, [truth])


def network_for(model, train, layout, examples):
    settings = TypeAdapter(ModelSettings).validate_python(model)
    return build_network(settings, TrainSettings(**train), layout, examples)


def fit_for(model, train, layout, examples, validation=None):
    return Fit(network_for(model, train, layout, examples), examples, validation)


def trained(*fits):
    with attached(list(fits)):
        for _ in train_epochs(list(fits)):
            pass
        for fit in fits:
            finish(fit)
    return fits[0]


def inputs_of(model, examples):
    return {name: examples.inputs[name] for name in model.input}
