"""Which columns the model leans on, and where it does well or badly."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.dataset import Dataset, chunk_rows
from ..data.rows import Rows, take_cells
from ..features.feature import Feature
from ..files.cells import Cells, Coded, as_coded
from ..model.model import Model
from ..targets.answers import cost
from .assessment import Assessment

_MOST_SHUFFLES = 5
_MOST_COLUMNS = 64
_FEWEST_SHUFFLED_ROWS = 300
_MOST_SLICED_COLUMNS = 4
_MOST_SLICES = 8
_FEWEST_SLICE_ROWS = 10


@dataclass(frozen=True)
class Slices:
    column: str
    scores: list[tuple[str, int, dict[str, Any]]]  # each slice's name, rows and estimate


def permutation_importance(
    dataset: Dataset, model: Model, place: int, assessment: Assessment
) -> dict[str, float]:
    """How much worse a target's test score gets with a column shuffled, the largest loss first."""
    judge, test = assessment.judge, assessment.test
    affordable = min(
        chunk_rows(model.features), *(each.sample_rows // 5 for each in model.features)
    )

    def losses(bunches: list[list[str]]) -> np.ndarray:
        budget = max(affordable // len(bunches), _FEWEST_SHUFFLED_ROWS)
        places = _spread(len(test), budget)
        places = np.tile(places, np.clip(budget // len(places), 1, _MOST_SHUFFLES))
        rows, untouched = dataset.take(assessment.split.test[places]), test.take(places)
        order, scores = np.random.default_rng(0).permutation(len(places)), []
        whole = model.encoder.completed(rows)
        for bunch in bunches:
            shuffled = Rows(rows.columns | {name: take_cells(whole[name], order) for name in bunch})
            answers = judge.of_rows(assessment.split.test[places]).answers(
                assessment.decision, model.outputs(shuffled)[place], untouched.truth
            )
            scores.append(answers.score(judge.metric))
        return cost(judge.metric, np.array(scores) - untouched.score(judge.metric))

    if len(names := [feature.name for feature in (*model.features, *model.encoder.derived)]) < 2:
        return {}
    # Of many columns, bunches are shuffled first, to find those worth measuring alone.
    while len(names) > _MOST_COLUMNS:
        bunches = [names[start :: _MOST_COLUMNS // 2] for start in range(_MOST_COLUMNS // 2)]
        names = [name for at in np.argsort(-losses(bunches), kind="stable") for name in bunches[at]]
        names = names[: max(_MOST_COLUMNS, len(names) // 4)]
    found = losses([[name] for name in names])
    ranked = np.argsort(-found, kind="stable")
    return {names[at]: float(found[at]) for at in ranked if np.isfinite(found[at])}


def scores_by_slice(
    dataset: Dataset, assessment: Assessment, importance: dict[str, float]
) -> list[Slices]:
    """Scores within each category of the chief columns. Numbers and texts' lengths are banded."""
    places = _spread(len(assessment.test), chunk_rows(dataset.features))
    rows, metric = dataset.take(assessment.split.test[places]), assessment.judge.target.plain_metric
    keys = {f: key for f in dataset.features if (key := f.sliced(rows[f.name])) is not None}

    def rank(feature: Feature) -> tuple[bool, float]:
        return not isinstance(keys[feature], Coded), -importance.get(feature.name, -np.inf)

    found: list[Slices] = []
    for feature in sorted(keys, key=rank):
        scores = []
        for name, members in _slices(feature, keys[feature]):
            answers, samples = assessment.test.take(places[members]), assessment.samples
            estimate = answers.estimate(metric, samples.take(places[members]))
            scores.append((name, len(members), estimate))
        found += [Slices(feature.name, scores)] * (len(scores) > 1)
        if len(found) == _MOST_SLICED_COLUMNS:
            break
    return found


def _spread(rows: int, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _slices(feature: Feature, cells: Cells) -> list[tuple[str, np.ndarray]]:
    """The largest, in the order of their values."""
    codes = groups = as_coded(cells).codes
    if isinstance(cells, np.ndarray) and len(np.unique(filled := cells[cells == cells])) > 4:
        quarters = np.ceil(4 * np.searchsorted(np.sort(filled), cells, "right") / len(filled))
        groups = np.where(np.isnan(cells), 5, quarters).astype(int)
    sizes, slices = np.bincount(groups), []
    for group in sorted(np.argsort(-sizes, kind="stable")[:_MOST_SLICES]):
        if len(members := np.flatnonzero(groups == group)) >= _FEWEST_SLICE_ROWS:
            ends = members[[codes[members].argmin(), codes[members].argmax()]]
            slices.append((feature.slice_name(cells[ends]), members))
    return slices
