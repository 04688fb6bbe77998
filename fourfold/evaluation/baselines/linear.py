"""A linear model on a table's columns, texts' n-grams and images' pixels, side by side."""

import copy
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.multiclass import OneVsRestClassifier

from ...data.encoder import Encoder
from ...data.examples import Inputs, Layout
from ...data.sparse import TfIdf, presence, side_by_side, stacked
from ...params.encode import EncodePlan, EncodeSettings
from ...targets.target import Target
from .exercise import Contender, Drill, Material

_MOST_CELLS = 20_000_000  # of the training rows' matrix
_MOST_ANSWERS = 4_000_000  # training rows times outputs, which bounds the time
_MOST_ROWS, _MOST_TEXTS = 500_000, 100_000
_MOST_LEFT_OUT = 2_000  # rows for which leave-one-out ridge regression is quick
_MOST_PIXELS, _MOST_COMPONENTS = 1024, 256
# N-grams are hashed, so the encoder needs only a sample of texts, and none of their words.
_PLAN = EncodePlan(settings=EncodeSettings(max_length=1), ngrams=True, sequences=True)


def linear_model(material: Material) -> Contender:
    dataset, target = material.dataset, material.target
    most_fitted = min(min(each.sample_rows for each in dataset.features) * 2, 200_000)
    encoder = Encoder.fit(dataset, material.training_rows(most_fitted), _PLAN)
    layout, has_texts = encoder.layout, bool(encoder.layout.sizes("ngrams"))

    def blocks(rows: np.ndarray) -> Iterator[dict[str, Any]]:
        return (
            _blocks(layout, encoder.transform(each))
            for each in dataset.chunks(rows, encoder.chunk_rows)
        )

    def joined(rows: np.ndarray) -> dict[str, Any]:
        parts = list(blocks(rows))
        return {name: stacked([part[name] for part in parts]) for name in parts[0]}

    sample = material.split.train[:200]
    # A sparse matrix's size counts only what it stores.
    width = 1 + sum(each.size for each in joined(sample).values()) // len(sample)
    # A sparse matrix is copied twice on its way to the solver.
    cells = _MOST_CELLS * (3 if layout.arrays and not has_texts else 1)
    most = min(
        _MOST_TEXTS if has_texts else _MOST_ROWS, _MOST_ANSWERS // target.width, cells // width
    )
    found = joined(rows := material.training_rows(most))
    shapers = {name: TfIdf([found[name]], fewest=2) for name in layout.sizes("ngrams")}
    shapers |= {name: _components(found[name]) for name in layout.sizes("pixels")}

    def shaped(found: dict[str, Any]) -> Any:
        # Beside texts, whose rows have a length of 1, standardised numbers must count for less.
        beside = 0.2 if has_texts else 1
        return side_by_side(
            [
                shapers[n](x) if n in shapers else x * beside ** (n == "features")
                for n, x in found.items()
            ]
        )

    training, steering = shaped(found), material.steering_rows()
    held_out = None if steering is None else shaped(joined(steering))

    def fit(part: Drill) -> Any:
        truth, weights = part.truth[rows], part.weights_of(rows)
        if part.target.is_amount and steering is None and len(rows) <= _MOST_LEFT_OUT:
            ridge = RidgeCV(np.logspace(-2, 4, 13))
            return part.target.fit_linear(ridge, training, truth, weights)
        models = _models(part.target, training, truth, weights, has_texts, layout.has_table)
        if steering is None:
            return next(models)
        return min(models, key=partial(part.loss, matrix=held_out, rows=steering))

    inputs = {
        "scaled numbers and one-hot categories": layout.has_table,
        "TF-IDF weights of words and pairs of words": has_texts,
        "the principal components of the pixels": layout.sizes("pixels"),
    }
    used = [words for words, is_used in inputs.items() if is_used]
    method = f"{'ridge' if target.is_amount else 'logistic'} regression on {', with '.join(used)}"
    title = "a bag of words" if has_texts and len(used) == 1 else "a linear model"
    return Contender(rows, lambda rows: shaped(joined(rows)), width, fit, title, method)


def _models(
    target: Target, matrix: Any, truth: np.ndarray, weights: Any, has_texts: bool, has_table: bool
) -> Any:
    """One for each penalty that is worth trying, the usual one first."""
    if target.is_amount:
        penalties = (1, 0.3, 3, 10) if has_texts else (1, 10, 100, 0.1)
        yield from (target.fit_linear(Ridge(each), matrix, truth, weights) for each in penalties)
        return
    # With far more columns than rows, the dual problem is much the smaller.
    solver: dict[str, Any] = {"solver": "liblinear", "dual": True, "tol": 0.01} if has_texts else {}
    model: Any = LogisticRegression(warm_start=True, random_state=0, **solver)
    for penalty in (1 / 30, 1 / 3)[: 1 + has_table] if has_texts else (1, 10, 100, 0.1):
        model.set_params(alpha=penalty)
        # Only so does a model for each class get the rows' weights.
        with config_context(enable_metadata_routing=True):
            each = model.set_fit_request(sample_weight=True)
            whole = OneVsRestClassifier(each) if has_texts else each
            whole.fit(matrix, truth, sample_weight=weights)
        yield copy.deepcopy(whole)


def _blocks(layout: Layout, inputs: Inputs) -> dict[str, Any]:
    blocks = {"features": inputs["features"].astype(np.float64)} if layout.features else {}
    if layout.categories and not layout.sizes("levels"):
        blocks["categories"] = presence(inputs["categories"] + 1, layout.category_ids + 1)
    for name, size in (layout.sizes("levels") | layout.sizes("ngrams")).items():
        blocks[name] = presence(inputs[name], size)
    return blocks | {name: _shrunk(inputs[name]) for name in layout.sizes("pixels")}


def _shrunk(images: np.ndarray) -> np.ndarray:
    pixels, step = images.astype(np.float32), math.ceil(math.sqrt(images[0].size / _MOST_PIXELS))
    for axis in (1, 2) if step > 1 else ():
        pixels = np.add.reduceat(pixels, np.arange(0, pixels.shape[axis], step), axis) / step
    return pixels.reshape(len(pixels), -1) / 255


def _components(pixels: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    sample = pixels[:: 1 + len(pixels) // 10_000]
    axes = PCA(min(_MOST_COMPONENTS, *sample.shape), svd_solver="covariance_eigh").fit(sample)
    # Halfway to whitening: the solver converges sooner, and faint components still count for less.
    scale = (axes.explained_variance_ + 1e-4) ** -0.25
    return lambda pixels: axes.transform(pixels) * scale
