"""The forecasting network: a family reads the past, and a small decoder corrects each step ahead.

It starts as the linear forecast, so it has only to learn what that leaves.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from ..data.examples import Layout
from ..forecasting.hints import HINTS
from ..forecasting.prepared import Prepared
from ..params.model import NetworkSettings
from ..params.train import TrainSettings
from ..targets.target import Target
from .family import Seeds, Tensor
from .network import TUNED_TRAINING, USUAL_RATES, Network, filled
from .parts import check_stack, dense, dropout, glorot, join
from .recurrent import CELLS

_PATCHES = 14
_DECODER_WIDTH = 32
_SPREAD_WEIGHT, _SPREAD_RANGE = 0.1, 6.0


@dataclass(frozen=True)
class Corrections(Target):
    """The network's outputs: a correction for each step, and then the log of its usual error."""

    horizon: int = 1
    task = "forecast"

    @property
    def width(self) -> int:
        return 2 * self.horizon

    def losses(self, ops: Any, truth: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """`truth` holds each step's correction, and then a 1 for each that is known."""
        wanted, known = truth[:, None, : self.horizon], truth[:, None, self.horizon :]
        misses, spreads = ops.abs(logits[..., : self.horizon] - wanted), logits[..., self.horizon :]
        point = ops.power(misses, 2) / 4 if self.power == 2 else misses
        surprise = ops.minimum(ops.stop_gradient(misses) * ops.exp(-spreads), 30.0) + spreads
        loss = ops.mean((point + _SPREAD_WEIGHT * surprise) * known, -1)
        return loss, ops.mean(point * known, -1)


def settle(
    settings: NetworkSettings, training: TrainSettings, windows: int
) -> tuple[NetworkSettings, TrainSettings]:
    """`windows` counts those that there are to learn from."""
    is_small = windows < 50_000
    model = {"layers": 2, "units": 64 if is_small else 256, "dropout": 0.2 if is_small else 0.0}
    model |= {"activation": "relu", "recipe": "tuned" if settings.is_tuned else "plain"}
    model |= {
        "rnn": {"layers": 1, "units": 64, "cell": "gru", "wide": True},
        "cnn": {"layers": 1, "filters": [32, 32, 32] if is_small else [64, 64, 64]},
    }.get(settings.kind, {})
    model |= {"layers": len(settings.units)} if isinstance(settings.units, list) else {}
    train = TUNED_TRAINING | {
        "batch_size": 64 if windows < 5000 else 256,
        "epochs": 12,
        "patience": 4,
        "learning_rate": USUAL_RATES.get(training.optimizer or "", 0.003),
        "weight_decay": 0.05,
        "clip_norm": 1.0,
        "average_weights": True,
    }
    return filled(settings, model), filled(training, train)


def _flat(settings: Any, past: Tensor, patch: int, seeds: Seeds) -> tuple[Tensor, list[int]]:
    return layers.Flatten(name="flat")(past), settings.widths


def _patches(past: Tensor, patch: int) -> Tensor:
    """(rows, window, 2) to (rows, patches, 2 * patch): whole seasons, where there are any."""
    padding: Any = (-past.shape[1] % patch, 0)
    padded = layers.ZeroPadding1D(padding, name="padded")(past)
    return layers.Reshape((-1, 2 * patch), name="patches")(padded)


def _recurrent(settings: Any, past: Tensor, patch: int, seeds: Seeds) -> tuple[Tensor, list[int]]:
    x = patches = _patches(past, patch)
    for depth, units in enumerate(widths := settings.widths, 1):
        x = CELLS[settings.cell](
            units,
            kernel_initializer=glorot(seeds),
            recurrent_initializer=keras.initializers.Orthogonal(seed=next(seeds)),
            return_sequences=depth < len(widths),
            unroll=True,
            name=f"recurrent_{depth}",
        )(x)
    return join([x, patches[:, -1]] if widths else [patches[:, -1]], "states"), [128]


def _causal(settings: Any, past: Tensor, patch: int, seeds: Seeds) -> tuple[Tensor, list[int]]:
    x = patches = _patches(past, patch)
    for depth, count in enumerate(settings.filters):
        x = layers.Conv1D(
            count,
            settings.kernel_size,
            padding="causal",
            dilation_rate=min(2**depth, _PATCHES // 2),
            activation=settings.activation,
            kernel_initializer=glorot(seeds),
            name=f"causal_{depth + 1}",
        )(x)
    return join([x[:, -1], patches[:, -1]], "states"), settings.widths


# Each gives a vector for the past, and the widths of the dense layers above it.
_READERS: dict[str, Callable[[Any, Tensor, int, Seeds], tuple[Tensor, list[int]]]] = {
    "ann": _flat,
    "wide_deep": _flat,
    "rnn": _recurrent,
    "cnn": _causal,
}


def build_forecaster(
    settings: NetworkSettings, training: TrainSettings, prepared: Prepared
) -> Network:
    """From settings that are settled."""
    design, layout, horizon = prepared.design, prepared.layout, prepared.design.horizon
    check_stack(settings.widths)
    seeds = iter(np.random.default_rng(training.seed).integers(2**31 - 1, size=1024).tolist())
    shapes = {"features": (layout.features,)} | layout.arrays
    ports = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
    patch = design.season * math.ceil(design.window / design.season / _PATCHES)

    x, widths = _READERS[settings.kind](settings, ports["past"], patch, seeds)
    x = dropout(join([x, ports["features"]], "deep_inputs"), settings.dropout, seeds, "dropout")
    for depth, units in enumerate(widths, 1):
        x = dense(x, units, settings.activation, seeds, f"hidden_{depth}")
    direct = _from_zero(x, 2 * horizon, "direct")  # (rows, 2 * horizon)

    # The decoder is the same for every step, so it learns even from one short series.
    ahead = _bounded(ports["ahead"], 3)  # (rows, horizon, columns)
    context = dense(x, _DECODER_WIDTH, None, seeds, "context")[:, None]
    steps = ops.relu(dense(ahead, _DECODER_WIDTH, None, seeds, "decoder_1") + context)
    steps = dense(steps, _DECODER_WIDTH, "relu", seeds, "decoder_2")
    decoded = _from_zero(steps, 2 + len(HINTS), "decoder_3")
    gated: Tensor = ops.sum(decoded[..., 2:] * ahead[..., : len(HINTS)], axis=-1)

    start = layers.EinsumDense("bhk,hk->bh", (horizon,), trainable=False, name="linear")
    points = start(ports["ahead"]) + direct[:, :horizon] + decoded[..., 0] + gated / 2
    start.set_weights([prepared.linear])
    if getattr(settings, "wide", False):
        # Hundreds of inputs move together, so each weight must move slowly.
        wide = _from_zero(layers.Flatten(name="wide_inputs")(ports["past"]), horizon, "wide")
        points = points + wide * (2 / design.window**0.5)
    spreads = _bounded(direct[:, horizon:] + decoded[..., 1], _SPREAD_RANGE)
    model = keras.Model(ports, join([points, spreads], "output"), name=settings.kind)
    target = Corrections(design.subject.target, power=1 + design.is_sparse, horizon=horizon)
    whole = Layout([target], layout.features, arrays=layout.arrays)
    return Network({}, model, model, whole, settings, training)


def _from_zero(x: Tensor, units: int, name: str) -> Tensor:
    return layers.Dense(units, kernel_initializer="zeros", name=name)(x)


def _bounded(x: Tensor, bound: float) -> Tensor:
    return ops.multiply(ops.tanh(x / bound), bound)
