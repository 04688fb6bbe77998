"""Which columns the model leans on, and where it does well or badly."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .assessment import Assessment, chunk_rows
from .cells import cell_text
from .metrics import HIGHER_IS_BETTER, score_answers
from .summary import estimate

# Permutation importance predicts about this many rows in all, whatever the size of the data.
_PREDICTIONS = {"table": 20_000, "text": 2_000}
_MOST_SHUFFLES = 5
_MOST_COLUMNS = 64

_MOST_SLICED_COLUMNS = 4
_MOST_SLICES = 8
_FEWEST_SLICE_ROWS = 10


@dataclass(frozen=True)
class Slices:
    column: str
    scores: list[tuple[str, int, dict[str, Any]]]  # each slice's name, rows and estimate


def permutation_importance(assessment: Assessment) -> dict[str, float]:
    """How much worse the test score gets with a column shuffled, the largest loss first."""
    schema = assessment.dataset.schema
    names = [column.name for column in schema.columns]
    if schema.kind == "image" or len(names) < 2:
        return {}
    if len(names) > _MOST_COLUMNS:
        names = _promising_columns(assessment, names)
    losses = _shuffle_losses(assessment, [[name] for name in names])
    ranked = np.argsort(-losses, kind="stable")
    return {names[place]: float(losses[place]) for place in ranked if np.isfinite(losses[place])}


def slice_metric(assessment: Assessment) -> str:
    """One that has a value on any few rows, which ROC AUC has not."""
    return "mae" if assessment.judge.task == "regression" else "accuracy"


def scores_by_slice(assessment: Assessment, importance: dict[str, float]) -> list[Slices]:
    """Scores within each category of the chief columns. Numbers and texts' lengths are banded."""
    dataset, test = assessment.dataset, assessment.split.test
    places = _spread(len(test), chunk_rows(dataset))
    raw = dataset.raw(test[places]) if dataset.schema.kind != "image" else None
    if not isinstance(raw, pd.DataFrame):
        return []
    columns = sorted(
        dataset.schema.columns,
        key=lambda column: (
            column.type not in ("category", "boolean"),
            -importance.get(column.name, -np.inf),
        ),
    )
    found: list[Slices] = []
    for column in columns:
        slices = _slices(pd.Series(raw[column.name]), column.type)
        if len(slices) > 1:
            scores = [
                (name, len(rows), _slice_score(assessment, places[rows])) for name, rows in slices
            ]
            found.append(Slices(column.name, scores))
        if len(found) == _MOST_SLICED_COLUMNS:
            break
    return found


def _slice_score(assessment: Assessment, places: np.ndarray) -> dict[str, Any]:
    answers, samples = assessment.test.take(places), assessment.samples.take(places)
    return estimate(slice_metric(assessment), answers, samples)


def _promising_columns(assessment: Assessment, names: list[str]) -> list[str]:
    """Shuffle columns in bunches, and keep halving the bunches that matter most."""
    while len(names) > _MOST_COLUMNS:
        bunches = [names[start :: _MOST_COLUMNS // 2] for start in range(_MOST_COLUMNS // 2)]
        ranked = np.argsort(-_shuffle_losses(assessment, bunches), kind="stable")
        names = [name for place in ranked for name in bunches[place]]
        names = names[: max(_MOST_COLUMNS, len(names) // 4)]
    return names


def _shuffle_losses(assessment: Assessment, bunches: list[list[str]]) -> np.ndarray:
    dataset, judge, test = assessment.dataset, assessment.judge, assessment.split.test
    budget = min(_PREDICTIONS[dataset.schema.kind], chunk_rows(dataset)) // len(bunches)
    places = _spread(len(test), max(budget, 100))
    shuffles = int(np.clip(budget // len(places), 1, _MOST_SHUFFLES))
    repeated = np.tile(places, shuffles)
    raw = pd.DataFrame(dataset.raw(test[repeated]))
    shuffled = np.random.default_rng(0).permutation(len(raw))
    straight = np.tile(np.arange(len(raw)), (len(bunches), 1))
    # A copy of the rows for each bunch, in one frame: on few rows the encoder is all overhead.
    copies = {name: cells.array.take(straight.ravel()) for name, cells in raw.items()}
    for place, bunch in enumerate(bunches):
        order = straight.copy()
        order[place] = shuffled
        copies |= {name: raw[name].array.take(order.ravel()) for name in bunch}
    outputs = assessment.model(pd.DataFrame(copies, copy=False))
    untouched = assessment.test.take(repeated)
    scores = [
        score_answers(judge.metric, judge.answers(assessment.decision, part, untouched.targets))
        for part in np.split(outputs, len(bunches))
    ]
    sign = 1 if HIGHER_IS_BETTER[judge.metric] else -1
    return sign * (score_answers(judge.metric, untouched) - np.array(scores))


def _spread(rows: int, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _slices(values: pd.Series, kind: str) -> list[tuple[str, np.ndarray]]:
    values = values.reset_index(drop=True)
    if kind == "text":
        values = values.str.len()
    if kind in ("category", "boolean") or values.nunique() <= 4:
        keys = values.astype(object)
    else:
        keys = np.ceil(4 * values.rank(method="max", pct=True))
    slices = []
    for _, members in values.groupby(keys, dropna=False):
        ends = dict.fromkeys(cell_text(end) for end in members.sort_values().iloc[[0, -1]])
        name = " to ".join(ends) + (" characters" if kind == "text" else "")
        slices.append((name, members.index.to_numpy()))
    largest = sorted(range(len(slices)), key=lambda place: -len(slices[place][1]))[:_MOST_SLICES]
    return [
        slices[place] for place in sorted(largest) if len(slices[place][1]) >= _FEWEST_SLICE_ROWS
    ]
