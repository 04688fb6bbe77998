"""The report's charts, with a sentence on how to read each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..evaluation import curves
from ..evaluation.assessment import Assessment
from ..evaluation.curves import Curve
from ..evaluation.metrics import Answers
from .charts import Axis, Chart, Series, guide

_MOST_DOTS = 800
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


def learning_charts(history: pd.DataFrame, best_epoch: int, note: str) -> list[Chart]:
    epochs = history["epoch"].to_numpy()
    x = Axis.around("Epoch", np.append(epochs, 0), least_step=1)
    charts = []
    titles = {"loss": "Loss", "accuracy": "Accuracy", "mae": "Mean absolute error"}
    for column, title in titles.items():
        if column not in history:
            continue
        lines = [(column, "other", "training rows"), (f"val_{column}", "main", "validation rows")]
        series = [
            Series(Curve(epochs, history[name].to_numpy(float)), style, label)
            for name, style, label in lines
            if name in history
        ]
        values = np.concatenate([each.curve.y for each in series])
        # One spike must not flatten the rest of the curve.
        y = Axis.around(title, values[values <= 5 * np.nanquantile(values, 0.75)])
        if best_epoch < epochs[-1]:
            series.append(guide((best_epoch, best_epoch), (y.low, y.high), "weights kept"))
        caption = note if column == "loss" else "As measured during training."
        charts.append(Chart(title, caption, x, y, series))
    return charts


def quality_charts(assessment: Assessment) -> list[Chart]:
    if assessment.judge.task == "regression":
        return _value_charts(assessment)
    strongest, theirs = assessment.strongest
    models = [(theirs, "other", strongest.title), (assessment.test, "main", "network")]
    pooled = "" if assessment.judge.task == "binary" else " Classes are pooled."
    diagonal = (0, 1), (0, 1)
    return [
        Chart(
            "ROC curve",
            f"Nearer the top left is better.{pooled}",
            Axis.shares("False positive rate"),
            Axis.shares("True positive rate"),
            [guide(*diagonal)]
            + [Series(curves.roc_curve(each), style, label) for each, style, label in models],
        ),
        Chart(
            "Precision and recall",
            f"Nearer the top right is better.{pooled}",
            Axis.shares("Recall"),
            Axis.shares("Precision"),
            [
                Series(curves.precision_recall_curve(each), style, label)
                for each, style, label in models
            ],
        ),
        Chart(
            "Calibration",
            "Honest probabilities lie on the dashed line.",
            Axis.shares("Predicted probability"),
            Axis.shares("Share that came true"),
            [
                guide(*diagonal),
                Series(curves.calibration_curve(assessment.test), "marked", "network"),
            ],
        ),
    ]


def confusion_matrix(answers: Answers, labels: list[str]) -> Matrix:
    size = len(labels)
    counts = np.bincount(answers.targets * size + answers.chosen, minlength=size**2)
    counts = counts.reshape(size, size)
    shades = np.round(55 * np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)))
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = sorted(np.argsort(-mistakes, kind="stable")[:_MOST_MATRIX_CLASSES].tolist())
    cells = [[(int(counts[a, b]), int(shades[a, b])) for b in shown] for a in shown]
    note = f"These are the {len(shown)} most confused of {size:,} classes."
    return Matrix(shown, [labels[index] for index in shown], cells, note * (len(shown) < size))


def _value_charts(assessment: Assessment) -> list[Chart]:
    test, decision = assessment.test, assessment.decision
    dots = test.take(np.random.default_rng(0).permutation(len(test.targets))[:_MOST_DOTS])
    residuals = dots.targets - dots.predicted
    both = np.concatenate([dots.targets, dots.predicted])
    x = Axis.around("Predicted", dots.predicted)
    reach, band = np.repeat(decision.half_widths, 2), []
    if decision.has_intervals:
        steps = np.clip([x.low, *np.repeat(decision.band_edges, 2), x.high], x.low, x.high)
        label = f"{decision.coverage:.0%} prediction interval"
        band = [Series(Curve(steps, reach), "guide", label), Series(Curve(steps, -reach), "guide")]
    strongest, theirs = assessment.strongest
    errors = [
        Series(curves.error_curve(theirs), "other", strongest.title),
        Series(curves.error_curve(test), "main", "network"),
    ]
    actual = Axis.around("Actual", both)
    return [
        Chart(
            "Actual against predicted",
            "A perfect model stays on the dashed line.",
            Axis.around("Predicted", both),
            actual,
            [
                Series(Curve(dots.predicted, dots.targets), "dots"),
                guide((actual.low, actual.high), (actual.low, actual.high)),
            ],
        ),
        Chart(
            "Residuals",
            "Their mean should stay near zero.",
            x,
            Axis.around("Actual less predicted", np.concatenate([residuals, [0], reach, -reach])),
            [
                Series(Curve(dots.predicted, residuals), "dots"),
                Series(curves.residual_curve(test), "accent", "mean"),
                *band,
            ],
        ),
        Chart(
            "Size of the errors",
            "Nearer the top left is better.",
            Axis.around("Absolute error", np.append(errors[-1].curve.x, 0)),
            Axis.shares("Share of rows within it"),
            errors,
        ),
    ]
