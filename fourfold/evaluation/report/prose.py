"""What the report says in sentences."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ...core.wording import figure, in_words
from ...data.dataset import Dataset
from ...params.model import KINDS

_FEWEST_EPOCHS = 4  # that show a trend
_RISE = 1.1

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
    "pinball": "The error of a quantile. 0 is best.",
    "mase": "Its error, as a multiple of the usual change over a season.",
    "smape": "How far off it is on average, in percent.",
    "r2": "The share of the variation that it explains.",
}


def purpose(dataset: Dataset, family: str, is_alone: bool) -> str:
    counts = Counter(each.column.type if each.has_parts else "column" for each in dataset.features)
    inputs = [f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items()]
    targets = [f"{target.name} ({target.title})" for target in dataset.targets]
    subject = KINDS[family].title if is_alone else "model"
    return f"A {subject} that predicts {in_words(targets)} from {in_words(inputs)}."


def learning_note(history: pd.DataFrame, network: dict[str, Any]) -> str:
    column, rows = ("val_loss", "validation") if "val_loss" in history else ("loss", "training")
    loss, best = history[column].to_numpy(float), network["best_epoch"]
    stretch = max(1, len(loss) // 8)
    means = np.convolve(loss, np.ones(stretch) / stretch, "valid")
    kept = f" The weights of epoch {best:,} were kept." * (best < len(loss))
    if means[-1] > _RISE * np.nanmin(means):
        advice = "" if network["train"]["patience"] else ", so try fewer epochs or train.patience"
        return _rise_note(history, loss, rows, stretch) + (
            kept or f" The last weights were kept{advice}."
        )
    if network["stopped_early"]:
        return f"The {rows} loss stopped falling, so training stopped early.{kept}"
    if len(loss) < _FEWEST_EPOCHS:
        count = ("One epoch is", "Two epochs are", "Three epochs are")[len(loss) - 1]
        return f"{count} too few to show where the loss is heading.{kept}"
    if means[-1] < 0.99 * means[-1 - stretch] and loss.argmin() >= len(loss) - stretch:
        return f"The {rows} loss was still falling at the end, so more epochs may do better.{kept}"
    return f"The {rows} loss had stopped falling by the end.{kept}"


def _rise_note(history: pd.DataFrame, loss: np.ndarray, rows: str, stretch: int) -> str:
    lowest, training = int(np.nanargmin(loss)), history["loss"].to_numpy(float)
    is_overfitting = training[-stretch:].mean() < training[lowest]
    return (
        f"The {rows} loss was lowest at epoch {lowest + 1:,} ({figure(loss[lowest])}) and then "
        f"rose to {figure(loss[-1], like=loss[lowest])}"
        + ", while the training loss fell: the network was overfitting" * bool(is_overfitting)
        + "."
    )
