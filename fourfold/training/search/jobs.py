"""What a search sends to a worker, and what comes back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...data.folds import Fold
from ...params.model import NetworkSettings
from ...params.train import TrainSettings


@dataclass(frozen=True)
class Job:
    """Candidates that differ only in their epochs."""

    model: NetworkSettings
    train: TrainSettings
    epochs: list[int | None]
    metric: str
    rows: int  # of the final fit, whose defaults every fold must share
    prune: bool = False
    give_up_above: float | None = None

    @property
    def needs_validation(self) -> bool:
        patience = self.train.patience
        return self.model.is_tuned if patience is None else patience > 0

    def open_folds(self, folder: Path) -> list[Any]:
        """Each one's `validation` comes out of its training rows, so `held_out` steers nothing."""
        return [Fold.open(each) for each in sorted(folder.iterdir())]

    def validate(self, folds: list[Any]) -> list[Outcome]:
        from .cross_validation import cross_validate

        return cross_validate(folds, self)


@dataclass(frozen=True)
class Outcome:
    status: Literal["complete", "pruned", "failed"]
    scores: list[float] = field(default_factory=list)
    parameters: int = 0
    settings: dict[str, Any] = field(default_factory=dict)  # every one, as `section.setting`
    early_cost: float | None = None  # of the first fold, after a third of the epochs
    note: str = ""

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def deviation(self) -> float:
        return float(np.std(self.scores, ddof=1)) if len(self.scores) > 1 else 0.0

    @property
    def standard_error(self) -> float:
        return self.deviation / len(self.scores) ** 0.5


def by_key(model: NetworkSettings, train: TrainSettings) -> dict[str, Any]:
    """An outcome's `settings`."""
    sections = {"model": model.model_dump(exclude={"code"}), "train": train.model_dump()}
    return {f"{key}.{name}": value for key, own in sections.items() for name, value in own.items()}


def is_hopeless(outcome: Outcome, bar: float | None) -> bool:
    return bar is not None and outcome.early_cost is not None and outcome.early_cost > bar


def run_job(folds: list[Any] | Path, job: Job) -> list[Outcome]:
    """An outcome for each of the job's epochs. This runs in a worker."""
    from ..runtime import load_tensorflow

    # With one thread each, workers don't contend, and a machine's size doesn't change a sum.
    load_tensorflow(threads=1, lean=True)
    return job.validate(job.open_folds(folds) if isinstance(folds, Path) else folds)
