"""Fitting a learner to one target: on the folds to settle it, and then for good."""

import math
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import core_count, take
from ..data.course import Course
from ..data.examples import Examples, Inputs, is_padded, kind_of
from ..data.folds import Fold
from ..data.trend import trend_of
from ..targets.target import Target
from . import boosted, extra_trees, head, linear
from .exercise import Exercise, Fitted, Learner
from .graph import Graph

LEARNERS = {
    "linear": linear.LEARNER,
    "head": head.LEARNER,
    "extra_trees": extra_trees.LEARNER,
    "trees": boosted.LEARNER,
}

_MOST_CELLS = 20_000_000  # of a fit's inputs
_MOST_ANSWERS = 4_000_000  # rows times outputs, which bounds the time
# Fewer held-out rows choose a setting worse than the usual value does.
_FEWEST_STEERING_ROWS = 100


def learn(name: str, course: Course, place: int) -> tuple[tuple[Any, ...], int, str]:
    """What `Learnt.save` takes, how many rows the judged fit had, and its method in words."""
    learner, target = LEARNERS[name], course.judged.layout.targets[place]
    folds = [*course.trials, *course.later]
    exercises = [exercises_of(learner, fold, place, course.rows, len(folds)) for fold in folds]
    count, parts = len(course.trials), []
    with steadily(), ThreadPoolExecutor(core_count()) as pool:
        for part, own in enumerate(zip(*exercises, strict=True)):
            truths = [held_out_truth(fold, place, part) for fold in course.trials]
            fits = settled(learner, list(own[:count]), truths, pool.map)
            later = pool.map(_fit_once, repeat(learner), own[count:], repeat(fits[0].setting))
            parts.append([*fits, *later])
    by_fold = dict(zip(map(id, folds), zip(*parts, strict=True), strict=True))

    def outputs(some: list[Fold]) -> np.ndarray:
        found = [
            fold.layout.targets[place].decode(np.hstack([f.outputs for f in by_fold[id(fold)]]))
            for fold in some
        ]
        return np.vstack([np.empty((0, target.width), np.float32), *found])

    def drawn(fold: Fold) -> bytes:
        graph = Graph(fold.layout)
        return graph.finished(graph.joined([fitted.draw(graph) for fitted in by_fold[id(fold)]]))

    judged, at = drawn(course.judged), [*map(id, folds)].index(id(course.judged))
    shipped = drawn(course.refit) if course.refit else judged
    return (
        (outputs(course.trials), outputs(course.recent), judged, shipped),
        len(exercises[at][0].truth),
        learner.method(target, max(fits[0].setting for fits in parts)),
    )


@contextmanager
def steadily() -> Iterator[None]:
    """One thread adds numbers up in one order, so that no result depends on the core count."""
    # LightGBM imports pandas, which scikit-learn in another thread could find half loaded.
    import pandas  # noqa: F401
    from sklearn.exceptions import ConvergenceWarning  # and its libraries, which must be limited

    with (
        threadpool_limits(1, "blas"),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        warnings.catch_warnings(action="ignore", category=FutureWarning),  # no user can act on one
    ):
        yield


def settled(
    learner: Learner,
    exercises: list[Exercise],
    truths: list[np.ndarray],
    each: Callable[..., Iterator[Any]] = map,
) -> list[Fitted]:
    """The folds go in step, and keep the one setting that is best for all their held-out rows."""
    target = exercises[0].target
    if sum(np.count_nonzero(target.known(truth)) for truth in truths) < _FEWEST_STEERING_ROWS:
        return list(each(_fit_once, repeat(learner), exercises, repeat(learner.usual)))
    paths = [_fits(learner, exercise, None) for exercise in exercises]
    best, lowest, misses = list[Fitted](), math.inf, 0
    while misses < learner.patience:
        fits: list[Any] = list(each(next, paths, repeat(None)))
        if not all(fits):
            break
        loss = sum(
            own.target.held_out_losses(fit.outputs, truth, own.held_out_weights).sum()
            for own, fit, truth in zip(exercises, fits, truths, strict=True)
        )
        if loss < lowest or not best:
            best, lowest, misses = fits, loss, 0
        else:
            misses += 1
        if all(map(_is_constant, exercises)):
            break
    setting = max(fitted.setting for fitted in best) or learner.usual
    return [fitted._replace(setting=setting) for fitted in best]


def _fit_once(learner: Learner, exercise: Exercise, setting: float) -> Fitted:
    return next(_fits(learner, exercise, setting))


def _is_constant(exercise: Exercise) -> bool:
    return len(np.unique(exercise.truth[:1000])) < 2 and len(np.unique(exercise.truth)) < 2


def _fits(learner: Learner, exercise: Exercise, setting: float | None) -> Iterator[Fitted]:
    if not _is_constant(exercise):
        return learner.fits(exercise, setting)
    usual = exercise.target.wanted(exercise.truth[:1]).sum(axis=0, keepdims=True, dtype="f")

    def draw(graph: Graph) -> str:
        name = next(iter(exercise.inputs))
        rows = graph("Shape", graph.input(name), end=1)
        return graph("Expand", usual, graph("Concat", rows, [1], axis=0))

    return repeat(Fitted(0, usual + exercise.offsets(exercise.held_out).astype("f") * 0, draw))


def exercises_of(learner: Learner, fold: Fold, place: int, rows: int, fits: int) -> list[Exercise]:
    """One for each simple part of a target. `fits` will be made, which share the cores."""
    layout, train, target = fold.layout, fold.train, fold.layout.targets[place]
    width = sum(train.inputs[name].shape[1] for name in _read(learner, train))
    most = min(learner.most_rows, _MOST_CELLS // width, _MOST_ANSWERS // target.width)
    used = training_rows(target, train.truths[place], most)
    inputs = {name: take(train.inputs[name], used) for name in _read(learner, train)}
    held_out: Inputs = {
        name: fold.held_out.inputs[name] if fold.held_out else each[:0]
        for name, each in inputs.items()
    }
    weights = np.ones(len(used)) if train.weights is None else train.weights[used]
    truths = train.truths[place][used]
    if learner.reads_vectors and (names := fold.names) is not None:
        inputs = {name: np.pad(each, ((0, len(names)), (0, 0))) for name, each in inputs.items()}
        inputs["vectors"][-len(names) :] = names
        truths = np.append(truths, np.arange(len(names), dtype=truths.dtype))
        weights = np.append(weights, np.ones(len(names)))
    trend, threads = trend_of(layout, train, place), core_count() if fits == 1 else 1
    sizes, time = (min(rows, most), target.width), layout.number_places.get(fold.time or "")
    rest = (threads, time, fold.held_out.weights if fold.held_out else None)
    return [
        Exercise(layout, own, inputs, truth, weights, held_out, trend, *sizes, *rest)
        for own, truth in target.simple_parts(truths)
    ]


def held_out_truth(fold: Fold, place: int, part: int) -> np.ndarray:
    truth = (fold.held_out or fold.train.take(np.arange(0))).truths[place]
    return fold.layout.targets[place].simple_parts(truth)[part][1]


def _read(learner: Learner, examples: Examples) -> list[str]:
    """The inputs that learners read: none that a tower or the wide path does."""
    skipped = ["pixels", "crosses", *["vectors"] * (not learner.reads_vectors)]
    return [n for n in examples.inputs if not is_padded(n) and kind_of(n) not in skipped]


def training_rows(target: Target, truth: np.ndarray, most: int) -> np.ndarray:
    """Those that have the target, or a sample of them that leaves no class out."""
    if len(known := np.flatnonzero(target.known(truth))) <= most:
        return known
    strata = target.strata(truth[known])
    firsts = [0] if strata is None else np.unique(strata, return_index=True)[1]
    return known[np.union1d(np.arange(most) * len(known) // most, firsts)]
