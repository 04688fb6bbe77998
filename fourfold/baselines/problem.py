"""What every baseline is given, and the steps that they share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.splitting import Split
from .stored import Baseline

# Fewer validation rows choose a setting worse than the usual value does.
_FEWEST_STEERING_ROWS = 100
_MOST_STEERING_ROWS = 20_000
_CHUNK_CELLS = 5_000_000

Features = Callable[[np.ndarray], Any]


@dataclass(frozen=True)
class Problem:
    dataset: Dataset
    split: Split

    @property
    def is_regression(self) -> bool:
        return self.dataset.schema.task == "regression"

    def training_rows(self, most: int) -> np.ndarray:
        """All of them, or a sample that leaves no class out."""
        train = self.split.train
        if len(train) <= most:
            return train
        shuffled = np.random.default_rng(0).permutation(train)
        if self.is_regression:
            return shuffled[:most]
        firsts = np.unique(self.dataset.targets[shuffled], return_index=True)[1]
        return shuffled[np.union1d(np.arange(most), firsts)]

    def steering_rows(self) -> np.ndarray | None:
        """Validation rows by which to choose a setting, if there are enough."""
        rows, targets = self.split.validation, self.dataset.targets
        if not self.is_regression:
            rows = rows[np.isin(targets[rows], targets[self.split.train])]
        if len(rows) < _FEWEST_STEERING_ROWS:
            return None
        return rows[:: 1 + len(rows) // _MOST_STEERING_ROWS]

    def outputs(self, model: Any, features: Any) -> np.ndarray:
        """A scikit-learn model's answers, shaped as a network's."""
        if self.is_regression:
            return model.predict(features).astype(np.float64)
        schema = self.dataset.schema
        probabilities = np.zeros((features.shape[0], len(schema.classes)), np.float32)
        probabilities[:, model.classes_] = model.predict_proba(features)
        return probabilities[:, -schema.outputs :]

    def baseline(
        self, model: Any, features: Features, *, width: int, rows: int, **words: str
    ) -> Baseline:
        """Run a fitted model over the held-out rows, whose features hold `width` values each."""
        size = max(1, _CHUNK_CELLS // width)

        def run(held_out: np.ndarray) -> np.ndarray:
            chunks = (held_out[start : start + size] for start in range(0, len(held_out), size))
            return np.concatenate([self.outputs(model, features(chunk)) for chunk in chunks])

        test = run(self.split.test)
        validation = run(self.split.validation) if len(self.split.validation) else test[:0]
        return Baseline(**words, rows=rows, validation=validation, test=test)


def constant(problem: Problem) -> Baseline:
    dataset, split = problem.dataset, problem.split
    targets = dataset.targets[split.train]
    if problem.is_regression:
        answer, method = targets.mean(), "the mean of the training rows"
    else:
        shares = np.bincount(targets, minlength=len(dataset.schema.classes)) / len(targets)
        answer = shares[-dataset.schema.outputs :].astype(np.float32)
        method = "the classes' shares of the training rows"
    validation, test = (
        np.repeat([answer], len(rows), 0) for rows in (split.validation, split.test)
    )
    return Baseline("constant", "a constant guess", method, len(targets), validation, test)
