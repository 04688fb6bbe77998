"""An assessment as figures: all of them in `evaluation.json`, and the chief ones for DVC."""

from collections.abc import Iterable
from dataclasses import replace

from ..targets.answers import Answers, Json, entry
from .assessment import Assessment
from .comparison import FEWEST_ROWS, Comparison, compare

_SENTENCES = {
    "wins": "The model beats the strongest baseline, {}.",
    "ties": "The model ties with the strongest baseline, {}.",
    "loses": "The model loses to the strongest baseline, {}.",
    "undecided": "The test rows are too few or too alike to compare the model with {}. "
    f"A verdict needs {FEWEST_ROWS} or more varied ones.",
}
# `dvc metrics show` makes a column of every figure, so only the test rows get them all.
_CHIEF_METRICS = ("micro_f1", "macro_f1", "accuracy", "roc_auc", "mse", "rmse", "mae")


def summarise(assessment: Assessment) -> Json:
    judge, split, samples = assessment.judge, assessment.split, assessment.samples
    strongest, theirs = assessment.strongest
    comparison = compare(judge.metric, assessment.test, theirs, samples)

    def estimates(answers: Answers) -> Json:
        return {name: answers.estimate(name, samples) for name in judge.metrics}

    rows = {name: len(getattr(split, name)) for name in ("train", "validation", "test")}
    summary = {
        "target": judge.target.name,
        "task": judge.target.task,
        "metric": judge.metric,
        "rows": rows,
        "held_out_rows": len(assessment.held_out),
        "verdict": verdict_of(comparison, strongest.name, strongest.title),
        "test": estimates(assessment.test),
        "network": None if assessment.network is None else estimates(assessment.network),
        "retrained": None if assessment.retrained is None else estimates(assessment.retrained),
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
            assessment.test, samples, assessment.decision, len(assessment.held_out)
        ),
    }
    return summary | {"cautions": _cautions(assessment, summary)}


def verdict_of(comparison: Comparison, baseline: str, title: str) -> Json:
    return {
        "outcome": comparison.outcome,
        "baseline": baseline,
        "sentence": _SENTENCES[comparison.outcome].format(title),
        "evidence": comparison.evidence,
        "difference": entry(comparison.score - comparison.other, (comparison.low, comparison.high)),
    }


def _cautions(assessment: Assessment, summary: Json) -> list[str]:
    """What a reader of the verdict alone must not miss."""
    found = []
    guesses = next(answers for each, answers in assessment.baselines if each.name == "constant")
    floor = compare(assessment.judge.metric, assessment.test, guesses, assessment.samples)
    if floor.outcome in ("ties", "loses"):
        found.append(f"The model is no better than a constant guess: {floor.evidence}.")
    rows, fitted = summary["rows"]["train"], min(each.rows for each, _ in assessment.baselines)
    if fitted < rows and summary["verdict"]["outcome"] == "wins":
        found.append(
            f"To bound its time, a baseline was fitted on only {fitted:,} of the {rows:,} "
            "training rows. It might do better on them all."
        )
    return found + assessment.judge.target.cautions(summary)


def _unweighted(assessment: Assessment) -> Json:
    """What live scores are compared with, since their rows come with no weights."""
    if (answers := assessment.retrained or assessment.test).weights is None:
        return {}
    judge, even = assessment.judge, replace(answers, weights=None)
    scores = {n: entry(even.score(n))["value"] for n in judge.metrics}
    return {"unweighted": {name: value for name, value in scores.items() if value is not None}}


def chief_metrics(assessment: Assessment, summary: Json) -> Json:
    """A target's part of `metrics.json`. A score that the rows give no value is left out."""
    judge = assessment.judge
    chief = [name for name in judge.metrics if name in (*_CHIEF_METRICS, judge.metric)]
    compared = ("micro_f1", "macro_f1", "accuracy", "roc_auc", "rmse", judge.metric)

    def values(estimates: Json, names: Iterable[str]) -> Json:
        return {
            name: estimates[name]["value"] for name in names if estimates[name]["value"] is not None
        }

    checked = chief if len(assessment.held_out) else []
    validation = {name: entry(assessment.held_out.score(name)) for name in checked}
    rivalled = [metric for metric in chief if metric in compared]
    return {
        "rows": summary["rows"],
        "test": values(summary["test"], judge.metrics),
        "validation": values(validation, checked),
        **_unweighted(assessment),
        **{key: values(summary[key], rivalled) for key in ("network", "retrained") if summary[key]},
        "baselines": {
            name: values(baseline["test"], rivalled)
            for name, baseline in summary["baselines"].items()
        },
    }
