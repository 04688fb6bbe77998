"""How good a model is, for someone who knows no statistics."""

from typing import Any

from ...core.disk import of_each_target
from ...core.wording import figure
from ...model.model import Bundle

Json = dict[str, Any]


def how_good(model: Bundle, metrics: Json) -> list[str]:
    """A few sentences for each target, from its test scores."""
    return [
        _SENTENCES.get("forecast" if model.manifest.is_forecast else target.task, _of_classes)(
            target.name, scores
        )
        for target, scores in zip(model.targets, of_each_target(metrics), strict=True)
    ]


def _share(share: float) -> str:
    """Nearly always must not read as always."""
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _tested(scores: Json) -> str:
    return f"Tested on {scores['rows']['test']:,} examples that it had not seen, the model"


def _baseline(scores: Json, name: str, metric: str) -> float | None:
    return scores.get("baselines", {}).get(name, {}).get(metric)


def _of_classes(name: str, scores: Json, what: str = "") -> str:
    right = _share(scores["test"]["accuracy"])
    said = f"{_tested(scores)} got {what}“{name}” right {right} of the time."
    if (guess := _baseline(scores, "constant", "accuracy")) is None:
        return said
    return f"{said} Always giving the same answer would be right {_share(guess)} of the time."


def _of_tags(name: str, scores: Json) -> str:
    return _of_classes(name, scores, "every tag of ")


def _of_amounts(name: str, scores: Json) -> str:
    said = f"{_tested(scores)} missed “{name}” by {figure(scores['test']['mae'])} on average."
    return said + _against(scores, "constant", "always giving the same answer")


def _of_forecasts(name: str, scores: Json) -> str:
    said = (
        f"Tested on the last stretch of its history, which it had not seen, the model missed "
        f"“{name}” by {figure(scores['test']['mae'])} on average, over all series and steps."
    )
    return said + (
        _against(scores, "seasonal_naive", "repeating the last season")
        or _against(scores, "naive", "repeating the last value")
    )


def _against(scores: Json, baseline: str, rule: str) -> str:
    """By the first error that both have."""
    for metric in ("mase", "pinball", "mae", "rmse", "mse"):
        ours, theirs = scores["test"].get(metric), _baseline(scores, baseline, metric)
        if ours is not None and theirs:
            gain = 1 - (ours / theirs) ** (0.5 if metric == "mse" else 1)
            if gain < 0.01:
                return f" That is no better than {rule}."
            return f" Its errors were {_share(gain)} smaller than those from {rule}."
    return ""


_SENTENCES = {"forecast": _of_forecasts, "regression": _of_amounts, "tags": _of_tags}
