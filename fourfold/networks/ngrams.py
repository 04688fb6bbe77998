"""The wide path of a text network: a linear model over n-grams, blended with the recurrent one.

Its fit is convex, so a solver finds in seconds what gradient steps over millions of weights
would take many epochs to approach. The n-grams are weighted by how unevenly they fall among the
classes (Wang and Manning, 2012).
"""

import warnings
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from ..examples import Examples, take
from ..layout import Layout
from .family import HeldOut, Tensor

_MOST_NGRAMS_FITTED = 100_000_000
_ROWS_AT_ONCE = 4096
# How many validation rows' worth of weight the default blend has against the fitted one.
_PRIOR_ROWS = 5.0


def blend(logits: Tensor, ids: Tensor, layout: Layout) -> Tensor:
    def total(width: int, name: str) -> Tensor:
        table = layers.Embedding(layout.ngram_ids, width, "zeros", trainable=False, name=name)
        return ops.sum(table(ids), axis=1)

    length = ops.sqrt(ops.maximum(total(1, "ngram_rarity"), 1e-6))
    wide = total(layout.outputs, "ngram_weights") / length
    both = layers.Concatenate(name="deep_and_wide")([logits, wide])
    mix = layers.Dense(layout.outputs, kernel_initializer="zeros", trainable=False, name="blend")
    return mix(both)


def fit(model: keras.Model, layout: Layout, train: Examples, held_out: HeldOut) -> None:
    if "ngrams" not in model.input:
        return
    if (most := _MOST_NGRAMS_FITTED // train.inputs["ngrams"].shape[1]) < len(train):
        rows = np.sort(np.random.default_rng(0).permutation(len(train))[:most])
    else:
        rows = np.arange(len(train))
    present = _matrix(train.inputs["ngrams"], rows, layout.ngram_ids)
    texts_with = np.bincount(present.indices, minlength=layout.ngram_ids)
    rarity = np.where(texts_with > 0, np.log((1 + len(rows)) / (1 + texts_with)) + 1, 0)
    weights, intercepts = _solve(present, rarity, train.targets[rows], layout)
    model.get_layer("ngram_rarity").set_weights([rarity[:, None] ** 2])
    model.get_layer("ngram_weights").set_weights([weights])

    shares = np.array([0.25, 1.0 if layout.task == "regression" else 3.0])
    if held_out is not None:
        validation, deep = held_out
        held = _matrix(validation.inputs["ngrams"], np.arange(len(validation)), layout.ngram_ids)
        wide = (held @ weights) / _lengths(held, rarity)[:, None] + intercepts
        shares = _best_shares(np.stack([deep, wide], -1), validation.targets, layout, shares)
    kernel = np.vstack([np.eye(layout.outputs) * share for share in shares])
    model.get_layer("blend").set_weights([kernel, intercepts * shares[1]])


def _matrix(ids: np.ndarray, rows: np.ndarray, columns: int) -> Any:
    from scipy import sparse

    found, counts = [], []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = take(ids, rows[start : start + _ROWS_AT_ONCE])
        found.append(block[block > 0])
        counts.append((block > 0).sum(1))
    indices = np.concatenate(found)
    starts = np.concatenate([[0], *counts]).cumsum().astype(np.int32)
    return sparse.csr_array(
        (np.ones(len(indices), np.float32), indices, starts), (len(rows), columns)
    )


def _lengths(present: Any, rarity: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(present @ rarity**2, 1e-6))


def _solve(
    present: Any, rarity: np.ndarray, targets: np.ndarray, layout: Layout
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (ids, outputs) and intercepts, for rows scaled to a length of 1."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC, LinearSVR

    row_scale = np.repeat(1 / _lengths(present, rarity), np.diff(present.indptr))
    weights = np.zeros((layout.ngram_ids, layout.outputs), np.float32)
    intercepts = np.zeros(layout.outputs, np.float32)
    options = {"dual": True, "tol": 0.05, "max_iter": 100, "random_state": 0}
    for output in range(layout.outputs):
        if layout.task == "regression":
            wanted, scale = targets, rarity
            solver = LinearSVR(C=0.5, loss="squared_epsilon_insensitive", **options)
        else:
            wanted = targets == (1 if layout.task == "binary" else output)
            if wanted.all() or not wanted.any():
                intercepts[output] = 1 if wanted.any() else -1
                continue
            scale = _class_scale(present, wanted, rarity)
            solver = LinearSVC(C=2.0, **options)
        features = type(present)(
            (scale[present.indices] * row_scale, present.indices, present.indptr), present.shape
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            solver.fit(features, wanted)
        weights[:, output] = solver.coef_.ravel() * scale
        intercepts[output] = np.ravel(solver.intercept_)[0]
    return weights, intercepts


def _class_scale(present: Any, wanted: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    seen = rarity > 0
    inside, outside = (present.T @ side.astype(np.float32) + 1 for side in (wanted, ~wanted))
    ratio = np.log(inside / inside[seen].sum()) - np.log(outside / outside[seen].sum())
    return rarity * np.sqrt(np.abs(ratio))


def _best_shares(
    scores: np.ndarray, targets: np.ndarray, layout: Layout, prior: np.ndarray
) -> np.ndarray:
    """How much of the deep and of the wide logits, (rows, outputs, 2), fits the validation rows."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def loss(shares: np.ndarray) -> float:
        logits = scores @ shares
        if layout.task == "regression":
            misfit = np.square(logits[:, 0] - targets).sum()
        else:
            if layout.task == "binary":
                logits = np.hstack([np.zeros_like(logits), logits])
            misfit = -log_softmax(logits, 1)[np.arange(len(targets)), targets].sum()
        doubt = _PRIOR_ROWS * np.square((shares - prior) / prior.max()).sum()
        return float(misfit + doubt) / len(targets)

    return minimize(loss, prior, bounds=[(0, None)] * 2).x
