"""The stored results, for a terminal and for Markdown. Importing this is cheap."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.disk import of_each_target, read_json
from ..core.errors import FourfoldError
from ..core.paths import PipelinePaths
from ..core.wording import (
    METRIC_NAMES,
    capitalised,
    code_span,
    figure,
    markdown_table,
    markdown_text,
    text_table,
)


def results_table(root: Path, names: Iterable[str]) -> str:
    """A line for each of these pipelines that has been evaluated."""
    rows = [["pipeline", "test score", "model (95% interval)", "strongest baseline", "verdict"]]
    cautions = []
    for name in names:
        paths = PipelinePaths(root, name)
        summaries = _open(paths) if paths.evaluation.is_file() else []
        for summary in summaries:
            metric, verdict = summary["metric"], summary["verdict"]
            baseline = summary["baselines"][verdict["baseline"]]
            rows.append(
                [
                    f"{name}: {summary['target']}" if len(summaries) > 1 else name,
                    METRIC_NAMES[metric],
                    _with_interval(summary["test"][metric]),
                    f"{figure(baseline['test'][metric]['value'])} {baseline['title']}",
                    verdict["outcome"],
                ]
            )
            cautions += [f"Caution, {rows[-1][0]}: {each}" for each in cautions_in(summary)]
    return "\n".join([text_table(rows), *cautions]) if len(rows) > 1 else ""


def cautions_in(summary: dict[str, Any]) -> list[str]:
    return summary.get("cautions", [])  # which an earlier version's build lacks


def cautions_of(summaries: list[dict[str, Any]]) -> list[str]:
    """What a reader of the scores alone must not miss."""
    return [
        f"For {each['target']!r}: " * (len(summaries) > 1) + caution
        for each in summaries
        for caution in cautions_in(each)
    ]


def summary_text(paths: PipelinePaths) -> str:
    summaries = _open(paths)
    parts = zip(verdict_texts(summaries), map(text_table, map(_scores, summaries)), strict=True)
    return f"{paths.name}: " + "\n\n".join(text for pair in parts for text in pair)


def summary_markdown(paths: PipelinePaths) -> str:
    summaries = _open(paths)
    parts = [
        f"{code_span(each['target'])}: " * (len(summaries) > 1)
        + f"**{each['verdict']['sentence']}** {capitalised(each['verdict']['evidence'])}.\n\n"
        + "".join(f"Caution: {markdown_text(caution)}\n\n" for caution in cautions_in(each))
        + markdown_table(_scores(each))
        for each in summaries
    ]
    report = f"The full report is `{paths.report.relative_to(paths.root).as_posix()}`.\n"
    return "\n\n".join([*parts, report])


def verdict_texts(summaries: list[dict[str, Any]]) -> list[str]:
    return [
        f"For {each['target']!r}: " * (len(summaries) > 1)
        + f"{each['verdict']['sentence']}\n{capitalised(each['verdict']['evidence'])}."
        + "".join(f"\nCaution: {caution}" for caution in cautions_in(each))
        for each in summaries
    ]


def _open(paths: PipelinePaths) -> list[dict[str, Any]]:
    if not paths.evaluation.is_file():
        raise FourfoldError(
            f"'{paths.name}' has no results yet. Build it with `dvc repro`, "
            "or fetch it with `dvc pull`."
        )
    return of_each_target(read_json(paths.evaluation))


def _scores(summary: dict[str, Any]) -> list[list[str]]:
    baselines = list(summary["baselines"].values())[::-1]
    if network := summary.get("network"):
        baselines.insert(0, {"title": "network alone", "test": network})
    heading = ["test score", "model (95% interval)", *(each["title"] for each in baselines)]
    return [heading] + [
        [
            METRIC_NAMES[metric],
            _with_interval(estimate),
            *(figure(each["test"][metric]["value"], like=_scale(metric)) for each in baselines),
        ]
        for metric, estimate in summary["test"].items()
    ]


def _scale(metric: str) -> float | None:
    """A constant guess's R² is next to 0, and its further decimals are noise."""
    return 1 if metric == "r2" else None


def _with_interval(estimate: dict[str, Any]) -> str:
    value, low, high = (figure(number, like=estimate["value"]) for number in estimate.values())
    return value if estimate["low"] is None else f"{value} ({low} to {high})"
