"""The report's charts, with a sentence on how to read each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.charts import Axis, Chart, Curve, Series, guide
from ...core.wording import METRIC_NAMES, capitalised, told_apart

_MOST_MATRIX_CLASSES = 12


@dataclass(frozen=True)
class Matrix:
    classes: list[int]
    labels: list[str]
    cells: list[list[tuple[int, int]]]  # each count, and its shade in percent
    note: str

    @property
    def is_crowded(self) -> bool:
        return len(self.labels) > 3 and max(map(len, self.labels)) > 4


@dataclass(frozen=True)
class Bars:
    entries: list[tuple[str, float, str]]  # each one's label, size, and size in words
    title: str
    least_step: float = 0

    @property
    def axis(self) -> Axis:
        sizes = [0, *(size for _, size, _ in self.entries if size > 0)]
        ends = np.array(sizes if len(sizes) > 1 else [0, 1])
        return Axis.around(self.title, ends, least_step=self.least_step)


def learning_charts(history: pd.DataFrame, best_epoch: int, note: str) -> list[Chart]:
    epochs = history["epoch"].to_numpy()
    x = Axis.around("Epoch", np.append(epochs, 0), least_step=1)
    charts = []
    for column in [name for name in history.columns[1:-1] if not name.startswith("val_")]:
        metric, _, target = column.partition("_")
        title = capitalised(METRIC_NAMES[metric]) + f" of {target}" * bool(target)
        lines = [(column, "other", "training rows"), (f"val_{column}", "main", "validation rows")]
        series = [
            Series(Curve(epochs, history[name].to_numpy(float)), style, label)
            for name, style, label in lines
            if name in history
        ]
        values = np.concatenate([each.curve.y for each in series])
        # One spike must not flatten the rest of the curve, nor a loss near 0 hide its fall.
        y = Axis.around(title, values[values <= max(5 * np.nanquantile(values, 0.75), 1)])
        if best_epoch < epochs[-1]:
            series.append(guide((best_epoch, best_epoch), (y.low, y.high), "weights kept"))
        caption = (
            note if column == "loss" else "As measured after each pass over the training rows."
        )
        charts.append(Chart(title, caption, x, y, series))
    return charts


def confusion_matrix(counts: np.ndarray, labels: list[str]) -> Matrix:
    size = len(labels)
    shades = np.round(55 * np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)))
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = sorted(np.argsort(-mistakes, kind="stable")[:_MOST_MATRIX_CLASSES].tolist())
    cells = [[(int(counts[a, b]), int(shades[a, b])) for b in shown] for a in shown]
    note = f"These are the {len(shown)} most confused of {size:,} classes."
    names = told_apart([labels[index] for index in shown], 28)
    return Matrix(shown, names, cells, note * (len(shown) < size))
