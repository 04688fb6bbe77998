"""An assessment as figures: all of them in `evaluation.json`, and the chief ones for DVC."""

from collections.abc import Iterable

from ..targets.answers import Answers, Json, entry
from .assessment import Assessment
from .comparison import compare

_SENTENCES = {
    "wins": "The network beats the strongest baseline, {}.",
    "ties": "The network ties with the strongest baseline, {}.",
    "loses": "The network loses to the strongest baseline, {}.",
    "undecided": "The test rows are too few or too alike to compare the network with {}.",
}
# `dvc metrics show` makes a column of every figure, so only the test rows get them all.
_CHIEF_METRICS = ("micro_f1", "macro_f1", "accuracy", "roc_auc", "mse", "rmse", "mae")


def summarise(assessment: Assessment) -> Json:
    judge, split, samples = assessment.judge, assessment.split, assessment.samples
    strongest, theirs = assessment.strongest
    comparison = compare(judge.metric, assessment.test, theirs, samples)

    def estimates(answers: Answers) -> Json:
        return {name: answers.estimate(name, samples) for name in judge.metrics}

    return {
        "target": judge.target.name,
        "task": judge.target.task,
        "metric": judge.metric,
        "rows": {name: len(getattr(split, name)) for name in ("train", "validation", "test")},
        "verdict": {
            "outcome": comparison.outcome,
            "baseline": strongest.name,
            "sentence": _SENTENCES[comparison.outcome].format(strongest.title),
            "evidence": comparison.evidence,
            "difference": entry(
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
        **judge.target.details(
            assessment.test, samples, assessment.decision, len(split.validation)
        ),
    }


def chief_metrics(assessment: Assessment, summary: Json) -> Json:
    """A target's part of `metrics.json`. A score that the rows give no value is left out."""
    judge = assessment.judge
    chief = [name for name in judge.metrics if name in (*_CHIEF_METRICS, judge.metric)]
    compared = ("micro_f1", "macro_f1", "accuracy", "roc_auc", "rmse", judge.metric)

    def values(estimates: Json, names: Iterable[str]) -> Json:
        return {
            name: estimates[name]["value"] for name in names if estimates[name]["value"] is not None
        }

    checked = chief if len(assessment.validation) else []
    validation = {name: entry(assessment.validation.score(name)) for name in checked}
    return {
        "rows": summary["rows"],
        "test": values(summary["test"], judge.metrics),
        "validation": values(validation, checked),
        "baselines": {
            name: values(baseline["test"], [metric for metric in chief if metric in compared])
            for name, baseline in summary["baselines"].items()
        },
    }
