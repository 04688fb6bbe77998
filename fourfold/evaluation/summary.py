"""An assessment as figures: all of them in `evaluation.json`, and the chief ones for DVC."""

import math
from typing import Any

import numpy as np

from .assessment import Assessment
from .comparison import compare
from .metrics import Answers, class_counts, score_answers, score_samples
from .resampling import Samples, interval, share_interval

Json = dict[str, Any]

_SENTENCES = {
    "wins": "The network beats the strongest baseline, {}.",
    "ties": "The network ties with the strongest baseline, {}.",
    "loses": "The network loses to the strongest baseline, {}.",
    "undecided": "The test rows are too few or too alike to compare the network with {}.",
}
# `dvc metrics show` makes a column of every figure, so only the test rows get them all.
_CHIEF_METRICS = ("accuracy", "roc_auc", "mse", "rmse", "mae")


def summarise(assessment: Assessment) -> Json:
    judge, split, samples = assessment.judge, assessment.split, assessment.samples
    strongest, theirs = assessment.strongest
    comparison = compare(judge.metric, assessment.test, theirs, samples)

    def estimates(answers: Answers) -> Json:
        return {name: estimate(name, answers, samples) for name in judge.metrics}

    return {
        "task": judge.task,
        "metric": judge.metric,
        "rows": {name: len(getattr(split, name)) for name in ("train", "validation", "test")},
        "verdict": {
            "outcome": comparison.outcome,
            "baseline": strongest.name,
            "sentence": _SENTENCES[comparison.outcome].format(strongest.title),
            "evidence": comparison.evidence,
            "difference": _entry(
                comparison.score - comparison.other, (comparison.low, comparison.high)
            ),
        },
        "test": estimates(assessment.test),
        "baselines": {
            baseline.name: {
                "title": baseline.title,
                "method": baseline.method,
                "rows": baseline.rows,
                "test": estimates(answers),
            }
            for baseline, answers in assessment.baselines
        },
        "classes": _classes(assessment) if judge.task != "regression" else [],
        "intervals": _interval_check(assessment),
    }


def chief_metrics(assessment: Assessment, summary: Json, parameter_count: int) -> Json:
    """The content of `metrics.json`. A score that the rows give no value is left out."""
    judge = assessment.judge
    chief = [name for name in judge.metrics if name in (*_CHIEF_METRICS, judge.metric)]
    compared = ("accuracy", "roc_auc", "rmse", judge.metric)

    def values(estimates: Json, names: Any) -> Json:
        return {
            name: estimates[name]["value"] for name in names if estimates[name]["value"] is not None
        }

    checked = chief if len(assessment.validation.targets) else []
    validation = {name: _entry(score_answers(name, assessment.validation)) for name in checked}
    return {
        "parameter_count": parameter_count,
        "rows": summary["rows"],
        "test": values(summary["test"], judge.metrics),
        "validation": values(validation, checked),
        "baselines": {
            name: values(baseline["test"], [metric for metric in chief if metric in compared])
            for name, baseline in summary["baselines"].items()
        },
    }


def estimate(name: str, answers: Answers, samples: Samples) -> Json:
    """A score with its 95% interval."""
    scores = score_samples(name, answers, samples)
    ends = interval(scores)
    if name == "accuracy" and samples.is_of_single_rows:
        ends = share_interval(scores[0] * len(answers.targets), len(answers.targets))
    return _entry(scores[0], ends)


def _entry(value: float, ends: tuple[float, float] | None = None) -> Json:
    # Resamples of rows without one mistake are all alike, which is no proof of certainty.
    low, high = ends if ends and ends[0] < ends[1] else (math.nan, math.nan)
    figures = {"value": value, "low": low, "high": high}
    return {key: float(f"{x:.6g}") if math.isfinite(x) else None for key, x in figures.items()}


def _share(hits: float, rows: float) -> Json:
    return _entry(hits / rows, share_interval(hits, rows)) if rows else _entry(math.nan)


def _classes(assessment: Assessment) -> list[Json]:
    right, actual, given = class_counts(assessment.test, assessment.samples)
    with np.errstate(invalid="ignore"):
        f1 = 2 * right / (actual + given)
    return [
        {
            "label": label,
            "rows": int(actual[0, index]),
            "precision": _share(right[0, index], given[0, index]),
            "recall": _share(right[0, index], actual[0, index]),
            "f1": _entry(f1[0, index], interval(f1[:, index])),
        }
        for index, label in enumerate(assessment.dataset.schema.classes)
    ]


def _interval_check(assessment: Assessment) -> Json | None:
    """How many test values the prediction intervals really hold."""
    decision, test = assessment.decision, assessment.test
    if decision.coverage is None or not decision.has_intervals:
        return None
    low, high = decision.interval(test.predicted)
    held = int(np.sum((low <= test.targets) & (test.targets <= high)))
    observed = _share(held, len(test.targets))
    # The width was itself set on a sample, so chance in both sets of rows is allowed for.
    rows = 1 / (1 / len(test.targets) + 1 / len(assessment.validation.targets))
    allowed = share_interval(observed["value"] * rows, rows)[1]
    return {
        "coverage": decision.coverage,
        "half_widths": decision.half_widths,
        "observed": observed,
        "holds": bool(allowed >= decision.coverage),
    }
