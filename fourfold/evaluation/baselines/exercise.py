"""What the linear baseline is given: a target that scikit-learn can fit, and its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...data.dataset import Dataset
from ...data.splitting import Split
from ...targets.decision import Decision
from ...targets.target import Target

# Fewer validation rows choose a setting worse than the usual value does.
_FEWEST_STEERING_ROWS = 100
_MOST_STEERING_ROWS = 20_000


@dataclass(frozen=True)
class Drill:
    """`truth` has an entry for every row of the data set."""

    target: Target
    truth: np.ndarray
    weights: np.ndarray | None = None

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def outputs(self, model: Any, matrix: Any) -> np.ndarray:
        """A scikit-learn model's answers, shaped as a network's."""
        if self.target.is_amount:
            return model.predict(matrix).astype(np.float64)[:, None]
        probabilities = np.zeros((matrix.shape[0], len(self.target.classes)), np.float32)
        probabilities[:, model.classes_] = model.predict_proba(matrix)
        return probabilities[:, -self.target.width :]

    def loss(self, model: Any, matrix: Any, rows: np.ndarray) -> float:
        answers = self.target.answers(self.outputs(model, matrix), self.truth[rows], Decision())
        return float(np.average(answers.losses(), weights=self.weights_of(rows)))


class Contender(NamedTuple):
    """Its training rows, how it makes a matrix of any rows, and how it fits to that."""

    rows: np.ndarray
    matrix: Callable[[np.ndarray], Any]
    width: int  # the values in a row of that matrix
    fit: Callable[[Drill], Any]
    title: str
    method: str


@dataclass(frozen=True)
class Material:
    """A whole target, with only those rows of the split that have it."""

    dataset: Dataset
    split: Split
    target: Target
    truth: np.ndarray

    def training_rows(self, most: int) -> np.ndarray:
        """All of them, or a sample that leaves no class out."""
        if len(train := self.split.train) <= most:
            return train
        shuffled = np.random.default_rng(0).permutation(train)
        strata = self.target.strata(self.truth[shuffled])
        firsts = [0] if strata is None else np.unique(strata, return_index=True)[1]
        return shuffled[np.union1d(np.arange(most), firsts)]

    def steering_rows(self) -> np.ndarray | None:
        """Validation rows by which to choose a setting, if there are enough."""
        rows = self.split.validation
        if (strata := self.target.strata(self.truth)) is not None:
            rows = rows[np.isin(strata[rows], strata[self.split.train])]
        if len(rows) < _FEWEST_STEERING_ROWS:
            return None
        return rows[:: 1 + len(rows) // _MOST_STEERING_ROWS]
