"""The curves that the report draws and `dvc plots` compares."""

import numpy as np

from ..core.charts import Curve
from .answers import Answers
from .class_scores import ranked_counts

_MOST_POINTS = 200


def roc_curve(positive: np.ndarray, scores: np.ndarray) -> Curve:
    found, false_alarms = (each.cumsum() for each in ranked_counts(positive, scores)[1:])
    rates = (np.append(0, count) / max(count[-1], 1) for count in (false_alarms, found))
    return _thinned(Curve(*rates))


def precision_recall_curve(positive: np.ndarray, scores: np.ndarray) -> Curve:
    found, false_alarms = (each.cumsum() for each in ranked_counts(positive, scores)[1:])
    precision = found / (found + false_alarms)
    recall = found / max(found[-1], 1)
    return _thinned(Curve(np.append(0, recall), np.append(precision[0], precision)))


def calibration_curve(came_true: np.ndarray, stated: np.ndarray) -> Curve:
    """How often a statement came true at each probability."""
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
    rows = len(answers.truth)
    ranks = np.argsort(np.argsort(answers.scores, kind="stable"))
    bands = ranks * int(np.clip(rows // 20, 1, 20)) // rows
    return _means_by(bands, answers.scores, answers.truth - answers.scores)


def error_curve(answers: Answers) -> Curve:
    """The share of rows whose error is within each size."""
    shares = np.linspace(0, 0.99, 100)
    return Curve(np.quantile(np.abs(answers.truth - answers.scores), shares), shares)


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
