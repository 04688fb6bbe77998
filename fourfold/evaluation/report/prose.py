"""What the report says in sentences."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ...data.dataset import Dataset
from ...params.model import KINDS
from ..assessment import Assessment
from ..comparison import compare

METRIC_MEANINGS = {
    "accuracy": "The share of rows that it gets right.",
    "balanced_accuracy": "Accuracy with every class counting alike.",
    "roc_auc": "How well it ranks rows. 0.5 is chance.",
    "average_precision": "How pure the top of its ranking is.",
    "f1": "Finding a class, without false alarms.",
    "micro_f1": "Finding tags, without false alarms.",
    "macro_f1": "The same, with every tag counting alike.",
    "log_loss": "The error of its probabilities. 0 is best.",
    "cost": "What its mistakes cost, at your prices.",
    "mse": "The mean squared error.",
    "rmse": "The error, with large misses weighing more.",
    "mae": "How far off it is on average.",
    "r2": "The share of the variation that it explains.",
}


def purpose(dataset: Dataset, family: str) -> str:
    counts = Counter(each.column.type if each.has_parts else "column" for each in dataset.features)
    inputs = [f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items()]
    targets = [f"{target.name} ({target.title})" for target in dataset.targets]
    return f"A {KINDS[family].title} that predicts {_and(targets)} from {_and(inputs)}."


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def cautions(assessment: Assessment, summary: dict[str, Any]) -> list[str]:
    """What a reader of the verdict alone must not miss."""
    found = []
    guesses = next(answers for each, answers in assessment.baselines if each.name == "constant")
    floor = compare(assessment.judge.metric, assessment.test, guesses, assessment.samples)
    if floor.outcome in ("ties", "loses"):
        found.append(f"The network is no better than a constant guess: {floor.evidence}.")
    rows, fitted = summary["rows"]["train"], min(each.rows for each, _ in assessment.baselines)
    if fitted < rows and summary["verdict"]["outcome"] == "wins":
        found.append(
            f"To bound its time, a baseline was fitted on only {fitted:,} of the {rows:,} "
            "training rows. It might do better on them all."
        )
    return found + assessment.judge.target.cautions(summary)


def learning_note(history: pd.DataFrame, network: dict[str, Any]) -> str:
    column, rows = ("val_loss", "validation") if "val_loss" in history else ("loss", "training")
    loss, best = history[column].to_numpy(float), network["best_epoch"]
    if network["stopped_early"]:
        return f"Training stopped early, and kept the weights of epoch {best:,}."
    if len(loss) < 2:
        return "One epoch can't show whether the loss had settled. Try more epochs."
    stretch = max(1, len(loss) // 8)
    last, before = loss[-stretch:].mean(), loss[-2 * stretch : -stretch].mean()
    if last < 0.99 * before and loss.argmin() >= len(loss) - stretch:
        return f"The {rows} loss was still falling at the end, so more epochs may do better."
    if (
        best == len(loss)
        and last > 1.1 * np.convolve(loss, np.ones(stretch) / stretch, "valid").min()
    ):
        return (
            f"The {rows} loss was lowest at epoch {loss.argmin() + 1:,} and then rose. "
            "Fewer epochs or train.patience may do better."
        )
    return f"The {rows} loss had stopped falling by the end."
