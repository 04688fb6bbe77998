"""Which epoch's weights a fit keeps, and when it stops."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..evaluation.metrics import roc_auc
from ..layout import Task

_LARGEST_LOSS = float(np.finfo(np.float32).max)
_MOST_CELLS = 200_000


@dataclass(frozen=True)
class Standing:
    """How an epoch's weights do on the validation rows, by their members' joint answer."""

    loss: float
    shown: float  # the accuracy, or the mean absolute error
    overflowed: float  # the share of rows with no finite answer
    calibrated_loss: float
    score: float = 0.0  # what the verdict goes by, where that is not the loss. Higher is better.
    error: float = 0.0  # the score's standard error

    @classmethod
    def of(cls, task: Task, logits: np.ndarray, targets: np.ndarray) -> "Standing":
        logits = logits.astype(np.float64).reshape(len(targets), -1, logits.shape[-1])
        with np.errstate(all="ignore"):
            if task != "regression":
                return cls._of_classes(task, logits, targets)
            errors = np.nan_to_num(np.abs(logits.mean(1)[:, 0] - targets), nan=np.inf)
            loss = float(np.square(errors).mean())
            return cls(loss, float(errors.mean()), float(np.mean(errors**2 > _LARGEST_LOSS)), loss)

    @classmethod
    def _of_classes(cls, task: Task, logits: np.ndarray, targets: np.ndarray) -> "Standing":
        if task == "binary":
            logits = np.concatenate([np.zeros_like(logits), logits], -1)
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        chances = (odds / odds.sum(-1, keepdims=True)).mean(1)
        is_lost = np.isnan(chances[:, 0])
        logs = np.log(np.fmax(chances, 1e-30))
        score = accuracy = float(np.mean((logs.argmax(1) == targets) & ~is_lost))
        error = math.sqrt(accuracy * (1 - accuracy) / len(targets))
        if task == "binary" and np.ptp(targets):
            score, moves = roc_auc(targets == 1, logs[:, 1])
            error = float(np.linalg.norm(moves))
        loss = -float(logs[np.arange(len(targets)), targets].mean())
        calibrated = loss if is_lost.any() else min(loss, _calibrated_loss(logs, targets))
        return cls(loss, accuracy, float(is_lost.mean()), calibrated, score, error)


def _calibrated_loss(logs: np.ndarray, targets: np.ndarray) -> float:
    """The loss once overconfidence is taken out, as `evaluate` will."""
    step = math.ceil(logs.size / _MOST_CELLS)
    logs, right = logs[::step], logs[np.arange(len(targets)), targets][::step]
    slopes = 0.85 ** np.arange(1, 10)
    return min(float(np.mean(np.log(np.exp(s * logs).sum(1)) - s * right)) for s in slopes)


@dataclass
class Progress:
    """All that a checkpoint needs besides the weights. An entry of `history` is an epoch."""

    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    stopped_early: bool = False
    diverged: bool = False
    kept_loss: float = math.inf
    kept_score: float = -math.inf
    lowest_score: float = -math.inf  # a standard error under the best score so far

    def keeps(self, latest: Standing) -> bool:
        """Keep the lowest loss among the epochs whose score is as good as any, within chance."""
        self.lowest_score = max(self.lowest_score, latest.score - latest.error)
        is_better = latest.calibrated_loss < self.kept_loss or self.kept_score < self.lowest_score
        if is_kept := is_better and latest.score >= self.lowest_score:
            self.best_epoch = len(self.history)
            self.kept_loss, self.kept_score = latest.calibrated_loss, latest.score
        return is_kept
