"""Turning a table's numbers and category ids into inputs that a dense layer learns well from."""

import math
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from ..core.arrays import take
from ..data.examples import Examples, Layout, goals_of
from .family import Seeds, Tensor
from .parts import normal, uniform

_CATEGORY_WIDTH = 8
_SAMPLED_ROWS = 200_000
_LEAST_SIGNAL = 0.0005
_MOST_BINS, _BINS_OF_ALL_NUMBERS = 48, 512
_WAVES, _WAVE_MIXES = 16, 4
# Fine detail is mostly noise in a small table, so the bins count for more as the rows grow.
_ROWS_FOR_FULL_DETAIL = 40_000


def number_inputs(
    numbers: Tensor, kind: str, examples: Examples, rows: int, seeds: Seeds
) -> list[Tensor]:
    """Piecewise-linear and periodic embeddings (Gorishniy et al., 2022), each (rows, width)."""
    bins, made = _bins(numbers, examples, rows), []
    if kind in ("piecewise", "both"):
        detail = float(np.clip(round(rows / _ROWS_FOR_FULL_DETAIL, 2), 0.08, 0.3))
        made.append(
            layers.Flatten(name="bin_inputs")(layers.Rescaling(detail, name="damped")(bins))
        )
    if kind in ("periodic", "both"):
        ranks = ops.multiply(ops.mean(bins, axis=-1), math.sqrt(3))  # even, with a variance of 1
        made += [_waves(ranks, seeds), ranks]
    return made


def _lines(numbers: Tensor, width: int, name: str, **options: Any) -> keras.Layer:
    """Gives each number `width` lines of its own: (rows, numbers) to (rows, numbers, width)."""
    shape = (numbers.shape[1], width)
    return layers.EinsumDense("bn,nw->bnw", shape, bias_axes="nw", name=name, **options)


def _bins(numbers: Tensor, examples: Examples, rows: int) -> Tensor:
    """How far each number is through each of its quantile bins, from -1 to 1."""
    count = numbers.shape[1]
    wanted = min(math.sqrt(rows) / 2.5, _BINS_OF_ALL_NUMBERS / count)
    bins = int(np.clip(wanted, 2, _MOST_BINS))
    values = take(examples.inputs["features"], _sample(examples))[:, :count]
    edges = np.quantile(values, np.linspace(0, 1, bins + 1), axis=0, method="nearest").T
    widths = np.diff(edges)
    slopes = np.divide(2, widths, out=np.zeros_like(widths), where=widths > 1e-3)
    offsets = np.where(slopes > 0, -1 - edges[:, :-1] * slopes, 0)
    ramps = _lines(numbers, bins, "bins", kernel_initializer="zeros", trainable=False)
    positions = ramps(numbers)
    ramps.set_weights([slopes, offsets])
    return layers.Activation("hard_tanh", name="within_bins")(positions)


def _waves(numbers: Tensor, seeds: Seeds) -> Tensor:
    phases = _lines(
        numbers,
        _WAVES,
        "phases",
        kernel_initializer=normal(0.8, seeds),
        bias_initializer=uniform(math.pi, seeds),
    )(numbers)
    mixes = layers.EinsumDense(
        "bnw,nwe->bne",
        (numbers.shape[1], _WAVE_MIXES),
        kernel_initializer=uniform(_WAVES**-0.5, seeds),
        name="wave_mixes",
    )(ops.cos(phases))
    return layers.Flatten(name="wave_inputs")(mixes)


def category_inputs(ids: Tensor, layout: Layout, examples: Examples, seeds: Seeds) -> Tensor:
    vectors = layers.Embedding(
        layout.category_ids, _CATEGORY_WIDTH, uniform(0.05, seeds), name="category_vectors"
    )
    return layers.Flatten(name="category_inputs")(vectors(ids) * _trust(ids, layout, examples))


def _trust(ids: Tensor, layout: Layout, examples: Examples) -> Tensor:
    """A fixed factor for each id, (rows, columns, 1), that keeps rare ids from being memorised.

    It is the empirical Bayes weight of the id's own rows: near 1 where a column's values clearly
    differ in their targets and the id is common, and near 0 for a column of surnames.
    """
    sample, count = _sample(examples), layout.category_ids
    targets = goals_of(layout.targets, [truth[sample] for truth in examples.truths])
    noise = max(float(np.square(targets).sum(1).mean()), 1e-12)
    factors = np.zeros(count)
    for column in take(examples.inputs["categories"], sample).T:
        rows = np.bincount(column, minlength=count)
        seen = rows > 0
        sums = np.stack([np.bincount(column, each, count)[seen] for each in targets.T], 1)
        between = (np.square(sums).sum(1) / rows[seen]).sum() / noise
        # What chance alone explains, and two standard errors more, counts for nothing.
        signal = max(between - seen.sum() - 2 * math.sqrt(2 * seen.sum()), 0) / len(sample)
        weight = rows[seen] * (signal + _LEAST_SIGNAL)
        factors[seen] = weight / (weight + 1)
    table = layers.Embedding(count, 1, "zeros", trainable=False, name="category_trust")
    trust = table(ids)
    table.set_weights([factors[:, None] / 2])
    return trust


def _sample(examples: Examples) -> np.ndarray:
    return np.arange(0, len(examples), math.ceil(len(examples) / _SAMPLED_ROWS))
