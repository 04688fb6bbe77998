"""Networks for tables: `ann`, and `wide_deep`, whose inputs also reach the output directly."""

import math
import os, json
import keras
import numpy as np
from keras import layers, ops

from ..examples import Examples, take
from ..layout import Layout
from ..params.model import DenseSettings, WideDeepSettings
from .family import Defaults, Family, Seeds, Tensor
from .parts import answer, check_size, dense, dropout, join, uniform

_CATEGORY_WIDTH = 8
_ROWS_FOR_QUANTILES = 50_000
X = {}


def defaults(settings: DenseSettings, layout: Layout, rows: int) -> Defaults:
    if not settings.is_tuned:
        return Defaults(
            {"layers": 2, "units": 32, "members": 1, "number_embedding": "none"}, {"epochs": 100}
        )
    batch_size = 32 if rows < 1000 else 64 if rows < 4000 else 256 if rows < 200_000 else 1024
    return Defaults(
        {
            "layers": 2,
            "units": 128,
            "members": 4,
            "dropout": 0.1,
            "number_embedding": "piecewise",
        },
        {"batch_size": batch_size, "epochs": 40, "learning_rate": 0.003, "weight_decay": 0.01},
    )


def build(settings: DenseSettings, layout: Layout, examples: Examples, seeds: Seeds) -> keras.Model:
    inputs = {}
    shallow, deep = [], []
    if layout.features:
        features = inputs["features"] = keras.Input((layout.features,), name="features")
        shallow.append(features)
        deep.append(features)
        if layout.numbers and settings.number_embedding in _NUMBER_EMBEDDINGS:
            embed = _NUMBER_EMBEDDINGS[settings.number_embedding]
            deep.append(embed(features[:, : layout.numbers], examples, seeds))
    if layout.categories:
        ids = inputs["categories"] = _ids("categories", layout.categories)
        vectors = layers.Embedding(
            layout.category_ids, _CATEGORY_WIDTH, uniform(0.05, seeds), name="category_vectors"
        )(ids)
        shallow.append(layers.Flatten(name="category_inputs")(vectors))
        deep.append(shallow[-1])

    members = settings.members or 1
    x = join(deep, "deep_inputs")
    if X.get("mini"):
        x = layers.EinsumDense(
            "bi,mi->bmi",
            (members, x.shape[-1]),
            kernel_initializer=keras.initializers.RandomNormal(0, 1, seed=next(seeds)),
            name="adapt",
        )(x)
    hidden = []
    for depth, units in enumerate(settings.widths, 1):
        x = _layer(x, units, settings.activation, members, seeds, f"hidden_{depth}")
        x = dropout(x, settings.dropout, seeds, f"dropout_{depth}")
        hidden.append(x)

    last = [x]
    if isinstance(settings, WideDeepSettings):
        if settings.join_first_layer and len(hidden) > 1:
            last.append(hidden[0])
        if settings.wide and layout.crosses:
            inputs["crosses"] = _ids("crosses", layout.crosses)
        wide = shallow if settings.wide and hidden else []
        if "crosses" in inputs:
            wide = [*wide, _crossed(inputs["crosses"], layout, seeds)]
        if wide:
            link = join(wide, "wide_inputs")
            if len(x.shape) == 3:
                link = layers.RepeatVector(members, name="wide_for_members")(link)
            last.append(link)
    logits = _layer(join(last, "joined"), layout.outputs, None, members, seeds, "logits")
    return keras.Model(inputs, answer(logits, layout), name=settings.kind)


def _ids(name: str, count: int) -> Tensor:
    return keras.Input((count,), dtype="int32", name=name)


def _crossed(ids: Tensor, layout: Layout, seeds: Seeds) -> Tensor:
    """A linear model over pairs of categories: (rows, crosses) to (rows, outputs)."""
    weights = layers.Embedding(
        layout.cross_ids, layout.outputs, uniform(0.01, seeds), name="cross_weights"
    )(ids)
    return layers.GlobalAveragePooling1D(name="cross_effect")(weights)


def _layer(
    x: Tensor, units: int, activation: str | None, members: int, seeds: Seeds, name: str
) -> Tensor:
    """A dense layer, or one for each member: (rows, [members,] inputs) to (rows, members, units)."""
    if members == 1 or (X.get("mini") and name != "logits"):
        return dense(x, units, activation, seeds, name)
    check_size(members * x.shape[-1] * units)
    return layers.EinsumDense(
        "bi,imu->bmu" if len(x.shape) == 2 else "bmi,miu->bmu",
        (members, units),
        activation,
        bias_axes="mu",
        kernel_initializer=uniform(x.shape[-1] ** -0.5, seeds),
        name=name,
    )(x)


def _spread(numbers: Tensor, width: int, name: str, **options: object) -> keras.Layer:
    """Gives each number `width` lines of its own: (rows, numbers) to (rows, numbers, width)."""
    shape = (numbers.shape[1], width)
    return layers.EinsumDense("bn,nw->bnw", shape, bias_axes="nw", name=name, **options)


def _piecewise(numbers: Tensor, examples: Examples, seeds: Seeds) -> Tensor:
    """How far each number is through each of its quantile bins (Gorishniy et al., 2022)."""
    count, rows = numbers.shape[1], len(examples)
    bins = X.get("bins") or int(np.clip(min(math.sqrt(rows) / 3, 1024 / count), 2, 48))
    sample = np.arange(0, rows, math.ceil(rows / _ROWS_FOR_QUANTILES))
    values = take(examples.inputs["features"], sample)[:, :count]
    edges = np.quantile(values, np.linspace(0, 1, bins + 1), axis=0, method="nearest").T
    widths = np.diff(edges)
    slopes = np.divide(2, widths, out=np.zeros_like(widths), where=widths > 1e-5)
    offsets = np.where(slopes > 0, -1 - edges[:, :-1] * slopes, 0)
    ramps = _spread(numbers, bins, "bins", kernel_initializer="zeros", trainable=False)
    x = ramps(numbers)
    ramps.set_weights([slopes, offsets])
    x = layers.Activation("hard_tanh", name="within_bins")(x)
    x = layers.Rescaling(X.get("scale", 0.5), name="halved")(x)
    return layers.Flatten(name="number_inputs")(x)


def _periodic(numbers: Tensor, examples: Examples, seeds: Seeds) -> Tensor:
    """Learned mixes of waves of each number (Gorishniy et al., 2022)."""
    waves, width = 16, X.get("width", 4)
    phases = _spread(
        numbers,
        waves,
        "phases",
        kernel_initializer=keras.initializers.RandomNormal(
            0, X.get("sigma", 1.0), seed=next(seeds)
        ),
        bias_initializer=uniform(math.pi, seeds),
    )(numbers)
    mixes = layers.EinsumDense(
        "bnw,nwe->bne",
        (numbers.shape[1], width),
        kernel_initializer=uniform(waves**-0.5, seeds),
        name="wave_mixes",
    )(ops.cos(phases))
    return layers.Flatten(name="number_inputs")(mixes)


_NUMBER_EMBEDDINGS = {"piecewise": _piecewise, "periodic": _periodic}

FAMILY = Family(defaults, build)
