"""What the report says in sentences."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.schema import Schema
from ..evaluation.assessment import Assessment
from ..evaluation.comparison import compare
from ..evaluation.wording import METRIC_NAMES, interval_width, shortened
from ..params.model import KINDS

METRIC_MEANINGS = {
    "accuracy": "The share of rows that it gets right.",
    "balanced_accuracy": "Accuracy with every class counting alike.",
    "roc_auc": "How well it ranks rows. 0.5 is chance.",
    "average_precision": "How pure the top of its ranking is.",
    "f1": "Finding a class, without false alarms.",
    "log_loss": "The error of its probabilities. 0 is best.",
    "cost": "What its mistakes cost, at your prices.",
    "mse": "The mean squared error.",
    "rmse": "The error, with large misses weighing more.",
    "mae": "How far off it is on average.",
    "r2": "The share of the variation that it explains.",
}


def purpose(schema: Schema, family: str) -> str:
    count = len(schema.columns)
    inputs = {
        "table": f"{count:,} column{'s' * (count != 1)}",
        "text": "text",
        "image": "an image",
    }
    if schema.task == "binary":
        no, yes = (shortened(label, 40) for label in schema.classes)
        answer = f" (“{yes}” or “{no}”)"
    else:
        answer = f" (one of {len(schema.classes):,} classes)" if schema.classes else ""
    network = KINDS[family].title
    return f"A {network} that predicts {schema.target}{answer} from {inputs[schema.kind]}."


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
    unchosen = [each for each in summary["classes"] if each["rows"] and not each["recall"]["value"]]
    if unchosen:
        others = f", nor of {len(unchosen) - 1:,} other classes" * (len(unchosen) > 1)
        found.append(
            f"It finds none of the test rows of “{shortened(unchosen[0]['label'], 40)}”{others}. "
            "Setting evaluate.optimize to balanced_accuracy gives rare classes their due."
        )
    if (check := summary["intervals"]) and not check["holds"]:
        found.append(
            f"The {check['coverage']:.0%} prediction intervals hold only "
            f"{check['observed']['value']:.0%} of the test values, so the test rows differ from "
            "the validation rows. Don't rely on the intervals."
        )
    return found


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


def decision_note(assessment: Assessment, summary: dict[str, Any]) -> str:
    decision, settings = assessment.decision, assessment.judge.settings
    rows = f"{summary['rows']['validation']:,} validation rows"
    if assessment.judge.task == "regression":
        if not (check := summary["intervals"]):
            return f"There are none: {rows} are too few to promise {settings.coverage:.0%}."
        observed = check["observed"]
        return (
            f"Each prediction comes with an interval of {interval_width(decision.half_widths)}. "
            f"It is sized on {rows} to hold {settings.coverage:.0%} of true values. On the test "
            f"rows it held {observed['value']:.1%} "
            f"({observed['low']:.1%} to {observed['high']:.1%})."
        )
    if decision.is_calibrated:
        calibration = f"Its probabilities were calibrated on {rows}."
    elif settings.calibrate:
        calibration = f"Its probabilities are its own: {rows} gave no clear reason to change them."
    else:
        calibration = "Its probabilities are its own, since evaluate.calibrate is off."
    aim = f", which suits {METRIC_NAMES[settings.goal]}" if settings.goal else ""
    if assessment.judge.task == "multiclass":
        lean = f", after a lean towards rare classes{aim}" if decision.class_weights else ""
        return f"It predicts the likeliest class{lean}. {calibration}"
    positive = shortened(assessment.dataset.schema.classes[1], 40)
    return (
        f"It predicts “{positive}” when the probability is above {decision.threshold:.3g}"
        f"{aim if settings.threshold is None else ''}. {calibration}"
    )
