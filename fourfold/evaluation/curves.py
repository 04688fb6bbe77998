"""The curves that the report draws and `dvc plots` compares."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..files import write_text
from .metrics import Answers, ranked_counts

_MOST_POINTS = 200
_MOST_CELLS = 2_000_000


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray


def roc_curve(answers: Answers) -> Curve:
    found, false_alarms = _running_counts(answers)
    rates = (np.append(0, count) / max(count[-1], 1) for count in (false_alarms, found))
    return _thinned(Curve(*rates))


def precision_recall_curve(answers: Answers) -> Curve:
    found, false_alarms = _running_counts(answers)
    precision = found / (found + false_alarms)
    recall = found / max(found[-1], 1)
    return _thinned(Curve(np.append(0, recall), np.append(precision[0], precision)))


def calibration_curve(answers: Answers) -> Curve:
    """How often the positive class, or of many the likeliest, came true at each probability."""
    if answers.predicted.shape[1] == 2:
        stated, came_true = answers.predicted[:, 1], answers.targets == 1
    else:
        stated = answers.predicted.max(axis=1)
        came_true = answers.predicted.argmax(axis=1) == answers.targets
    # Bands a tenth wide, merged until each has rows enough for its share to mean something.
    tenths = np.minimum((stated * 10).astype(int), 9)
    fewest = int(np.clip(len(stated) // 20, 10, 30))
    bands, band, held = np.zeros(10, int), 0, 0
    for tenth, rows in enumerate(np.bincount(tenths, minlength=10)):
        if held >= fewest and np.count_nonzero(tenths >= tenth) >= fewest:
            band, held = band + 1, 0
        bands[tenth], held = band, held + rows
    return _means_by(bands[tenths], stated, came_true)


def residual_curve(answers: Answers) -> Curve:
    """The mean of actual less predicted, in equal bands of the prediction."""
    rows = len(answers.targets)
    ranks = np.argsort(np.argsort(answers.predicted, kind="stable"))
    bands = ranks * int(np.clip(rows // 20, 1, 20)) // rows
    return _means_by(bands, answers.predicted, answers.targets - answers.predicted)


def error_curve(answers: Answers) -> Curve:
    """The share of rows whose error is within each size."""
    shares = np.linspace(0, 0.99, 100)
    return Curve(np.quantile(np.abs(answers.targets - answers.predicted), shares), shares)


def learning_curves(history: pd.DataFrame) -> dict[str, Curve]:
    columns = {"training": "loss", "validation": "val_loss"}
    return {
        rows: Curve(history["epoch"].to_numpy(), history[column].to_numpy())
        for rows, column in columns.items()
        if column in history
    }


def write_plots(folder: Path, answers: Answers, history: pd.DataFrame) -> None:
    """A CSV file of `x,y` for each curve, so that one DVC entry serves every task."""
    curves = {f"{rows}_loss_by_epoch": curve for rows, curve in learning_curves(history).items()}
    if answers.predicted.ndim == 1:
        curves["mean_residual_by_prediction"] = residual_curve(answers)
        curves["share_of_rows_by_absolute_error"] = error_curve(answers)
    else:
        curves["true_positive_rate_by_false_positive_rate"] = roc_curve(answers)
        curves["precision_by_recall"] = precision_recall_curve(answers)
        curves["observed_share_by_probability"] = calibration_curve(answers)
    for name, curve in curves.items():
        points = "".join(f"{x:.6g},{y:.6g}\n" for x, y in zip(*curve, strict=True))
        write_text(folder / f"{name}.csv", "x,y\n" + points)


def _running_counts(answers: Answers) -> tuple[np.ndarray, np.ndarray]:
    """True and false positives as the threshold falls. Many classes are pooled."""
    classes = answers.predicted.shape[1]
    if classes == 2:
        positive, scores = answers.targets == 1, answers.predicted[:, 1]
    else:
        step = 1 + answers.predicted.size // _MOST_CELLS
        positive = (answers.targets[::step, None] == np.arange(classes)).ravel()
        scores = answers.predicted[::step].ravel()
    _, hits, misses = ranked_counts(positive, scores)
    return hits.cumsum(), misses.cumsum()


def _thinned(curve: Curve) -> Curve:
    """Keep points at even steps along the line, so that its steep parts keep their shape."""
    if len(curve.x) <= _MOST_POINTS:
        return curve
    travelled = np.append(0, np.hypot(np.diff(curve.x), np.diff(curve.y)).cumsum())
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _MOST_POINTS)))
    return Curve(curve.x[kept], curve.y[kept])


def _means_by(bands: np.ndarray, x: np.ndarray, y: np.ndarray) -> Curve:
    rows = np.bincount(bands)
    return Curve(np.bincount(bands, x) / rows, np.bincount(bands, y) / rows)
