"""A linear model on a table's columns, a text's n-grams or an image's pixels."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

from ..data.encoder import Encoder
from ..evaluation.decision import Decision
from ..evaluation.metrics import score
from ..params.encode import EncodeSettings
from .problem import Features, Problem
from .stored import Baseline

_MOST_CELLS = 60_000_000  # of the training rows' features, in memory at once
_MOST_ANSWERS = 2_000_000  # training rows times outputs, which bounds the time
_MOST_TABLE_ROWS = 500_000
_MOST_LEFT_OUT = 2_000  # rows for which leave-one-out ridge regression is quick
_MOST_TEXTS = 100_000
_MOST_PIXELS, _MOST_COMPONENTS = 1024, 256


@dataclass(frozen=True)
class _Design:
    title: str
    inputs: str
    rows: np.ndarray
    training: Any  # the features of those rows
    features: Features
    width: int
    penalties: tuple[float, ...]  # to try in this order; the first is the usual one


def linear_model(problem: Problem) -> Baseline:
    dataset = problem.dataset
    design = _DESIGNS[dataset.schema.kind](problem, _MOST_ANSWERS // dataset.schema.outputs)
    targets, steering = dataset.targets[design.rows], problem.steering_rows()
    is_text = dataset.schema.kind == "text"
    if problem.is_regression and steering is None and len(targets) <= _MOST_LEFT_OUT:
        models = iter([RidgeCV(np.logspace(-2, 3, 11)).fit(design.training, targets)])
    elif problem.is_regression:
        # TF-IDF rows have unit length, and need a firmer hand under a squared loss.
        penalties = (1.0, 0.3, 3.0) if is_text else design.penalties
        models = (Ridge(alpha=each).fit(design.training, targets) for each in penalties)
    else:
        models = _logistic_models(design, targets, is_text=is_text)
    if steering is None or (len(design.penalties) == 1 and not problem.is_regression):
        model = next(models)
    else:
        held_out, truth = design.features(steering), dataset.targets[steering]
        model = min(models, key=lambda each: _loss(problem.outputs(each, held_out), truth))
    return problem.baseline(
        model,
        design.features,
        width=design.width,
        rows=len(design.rows),
        name="linear",
        title=design.title,
        method=f"{'ridge' if problem.is_regression else 'logistic'} regression on {design.inputs}",
    )


def _logistic_models(design: _Design, targets: np.ndarray, *, is_text: bool) -> Any:
    # With far more features than rows, the dual problem is much the smaller.
    solver: dict[str, Any] = {"solver": "liblinear", "dual": True, "tol": 0.01} if is_text else {}
    model = LogisticRegression(warm_start=True, random_state=0, **solver)
    for penalty in design.penalties:
        model.set_params(C=1 / penalty)
        fitted = OneVsRestClassifier(model) if is_text else model
        yield copy.deepcopy(fitted.fit(design.training, targets))


def _loss(outputs: np.ndarray, targets: np.ndarray) -> float:
    if outputs.ndim == 1:
        return score("mse", targets, outputs)
    return score("log_loss", targets, Decision().probabilities(outputs))


def _columns(problem: Problem, most_rows: int) -> _Design:
    dataset = problem.dataset
    encoder = Encoder.fit(dataset, problem.training_rows(200_000), EncodeSettings())
    layout = encoder.layout
    width = layout.features + layout.categories

    def features(rows: np.ndarray) -> Any:
        inputs = encoder.examples(dataset, rows).inputs
        if "categories" not in inputs:
            return inputs["features"].astype(np.float64)
        one_hot = _indicators(inputs["categories"] + 1, layout.category_ids + 1)
        dense = [sparse.csr_array(inputs["features"])] if "features" in inputs else []
        return sparse.hstack([*dense, one_hot], format="csr", dtype=np.float64)

    rows = problem.training_rows(min(2 * most_rows, _MOST_TABLE_ROWS, _MOST_CELLS // 3 // width))
    inputs = "scaled numbers and one-hot categories"
    return _Design(
        "a linear model", inputs, rows, features(rows), features, width, (1, 10, 100, 0.1)
    )


def _ngrams(problem: Problem, most_rows: int) -> _Design:
    dataset = problem.dataset
    rows = problem.training_rows(min(most_rows, _MOST_TEXTS))
    # N-grams are hashed, so the encoder learns only their number from this sample.
    sample = rows[:: 1 + len(rows) // 6000]
    encoder = Encoder.fit(dataset, sample, EncodeSettings(ngrams=True, max_length=1))

    def presence(rows: np.ndarray) -> Any:
        return _indicators(
            encoder.examples(dataset, rows).inputs["ngrams"], encoder.layout.ngram_ids
        )

    parts, cells = [], 0
    for chunk in np.array_split(np.random.default_rng(0).permutation(rows), 1 + len(rows) // 2000):
        if cells < _MOST_CELLS / 2:
            parts.append((chunk, presence(chunk)))
            cells += parts[-1][1].nnz
    rows = np.concatenate([chunk for chunk, _ in parts])
    counted: Any = sparse.vstack([matrix for _, matrix in parts], format="csr")
    del parts
    texts = np.bincount(counted.indices, minlength=counted.shape[1])
    kept = np.flatnonzero(texts >= min(2, texts.max()))
    rarity = 1 + np.log((1 + len(rows)) / (1 + texts[kept]))

    def weighted(matrix: Any) -> Any:
        matrix = matrix[:, kept]
        matrix.data = rarity[matrix.indices]
        return normalize(matrix, copy=False)

    def features(rows: np.ndarray) -> Any:
        return weighted(presence(rows))

    inputs = "TF-IDF weights of words and pairs of words"
    return _Design("a bag of words", inputs, rows, weighted(counted), features, 2000, (1 / 30,))


def _pixels(problem: Problem, most_rows: int) -> _Design:
    dataset = problem.dataset
    height, width, channels = dataset.schema.image or (1, 1, 1)
    step = math.ceil(math.sqrt(height * width * channels / _MOST_PIXELS))

    def shrunk(rows: np.ndarray) -> np.ndarray:
        pixels = dataset.typed(rows).astype(np.float32)
        for axis in (1, 2) if step > 1 else ():
            pixels = np.add.reduceat(pixels, np.arange(0, pixels.shape[axis], step), axis) / step
        return pixels.reshape(len(rows), -1) / 255

    rows = problem.training_rows(min(most_rows, _MOST_CELLS // _MOST_PIXELS))
    chunks = np.array_split(
        rows, min(len(rows), 1 + len(rows) * height * width * channels // 2**23)
    )
    sample = np.concatenate([shrunk(chunk) for chunk in chunks[:: 1 + len(rows) // 10_000]])
    axes = PCA(min(_MOST_COMPONENTS, *sample.shape), svd_solver="covariance_eigh").fit(sample)
    # Halfway to whitening: the solver converges sooner, and faint components still count for less.
    scale = (axes.explained_variance_ + 1e-4) ** -0.25

    def features(rows: np.ndarray) -> np.ndarray:
        return axes.transform(shrunk(rows)) * scale

    training = np.concatenate([features(chunk) for chunk in chunks])
    inputs, values = "the principal components of the pixels", height * width * channels
    return _Design("a linear model", inputs, rows, training, features, values, (1, 10, 100))


def _indicators(ids: np.ndarray, size: int) -> Any:
    """A sparse row of ones for each row of ids, in which 0 is padding."""
    starts = np.append(0, np.count_nonzero(ids, axis=1).cumsum()).astype(np.int32)
    ones = np.ones(starts[-1], np.float32)
    return sparse.csr_array((ones, ids[ids != 0], starts), shape=(len(ids), size))


_DESIGNS: dict[str, Callable[[Problem, int], _Design]] = {
    "table": _columns,
    "text": _ngrams,
    "image": _pixels,
}
