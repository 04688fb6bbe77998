"""The test rows on which the model was furthest off."""

from dataclasses import dataclass

import numpy as np

from ...core.wording import shortened
from ...data.dataset import Dataset
from ...features.feature import Feature
from ..assessment import Assessment

_MOST_SHOWN = 10


@dataclass(frozen=True)
class Mistake:
    source: str
    actual: str
    predicted: str
    cells: list[str]


def worst_mistakes(
    dataset: Dataset, assessment: Assessment, features: list[Feature]
) -> list[Mistake]:
    test = assessment.test
    wrong = np.flatnonzero(~test.are_right())
    worst = wrong[np.argsort(-test.losses()[wrong], kind="stable")[:_MOST_SHOWN]]
    numbers = assessment.split.test[worst]
    rows, answers = dataset.take(numbers), assessment.judge.target.shown(test.take(worst))
    cells = zip(*(feature.shown(rows[feature.name]) for feature in features), strict=True)
    return [
        Mistake(shortened(source, 60), *answer, list(own))
        for source, answer, own in zip(dataset.places[numbers].brief(), answers, cells, strict=True)
    ]
