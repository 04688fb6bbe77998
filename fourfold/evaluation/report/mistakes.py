"""The test rows on which the model was furthest off."""

from dataclasses import dataclass

import numpy as np

from ...core.wording import capitalised, shortened
from ...data.dataset import Dataset
from ...data.identifiers import Identifiers
from ...features.feature import Feature
from ..assessment import Assessment

_MOST_SHOWN = 10


@dataclass(frozen=True)
class Mistake:
    source: dict[str, str]  # how to find the row
    actual: str
    predicted: str
    cells: list[str]


def worst_mistakes(
    dataset: Dataset, identifiers: Identifiers, assessment: Assessment, features: list[Feature]
) -> list[Mistake]:
    test = assessment.test
    wrong = np.flatnonzero(~test.are_right())
    worst = wrong[np.argsort(-test.losses()[wrong], kind="stable")[:_MOST_SHOWN]]
    numbers = assessment.split.test[worst]
    rows, answers = dataset.take(numbers), assessment.judge.target.shown(test.take(worst))
    cells = zip(*(feature.shown(rows[feature.name]) for feature in features), strict=True)
    sources = sources_of(dataset, identifiers, numbers)
    return [
        Mistake(source, *answer, list(own))
        for source, answer, own in zip(sources, answers, cells, strict=True)
    ]


def sources_of(
    dataset: Dataset, identifiers: Identifiers, rows: np.ndarray
) -> list[dict[str, str]]:
    """Each row's identifier, if the data has one, and its place in the user's files."""
    places, unit = dataset.places[rows], dataset.profile["unit"]
    facts = {identifiers.name: identifiers.of(rows)} if identifiers.name else {}
    facts = {name: [shortened(each, 80) for each in own] for name, own in facts.items()}
    if len(places.names) > 1 or not places.lines.all():
        facts["File"] = [places.names[file] for file in places.files]
    if places.lines.any():
        facts[f"{capitalised(unit)} in the file"] = [*map(str, places.lines.tolist())]
    return [dict(zip(facts, own, strict=True)) for own in zip(*facts.values(), strict=True)]
