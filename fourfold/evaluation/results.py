"""The stored results, for a terminal and for Markdown. Importing this is cheap."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import FourfoldError
from ..files import read_json
from ..paths import PipelinePaths
from .wording import METRIC_NAMES, capitalised, figure, markdown_table, text_table


def results_table(root: Path, names: Iterable[str]) -> str:
    """A line for each of these pipelines that has been evaluated."""
    rows = [["pipeline", "test score", "network (95% interval)", "strongest baseline", "verdict"]]
    for name in names:
        paths = PipelinePaths(root, name)
        if not paths.evaluation.is_file():
            continue
        summary = read_json(paths.evaluation)
        metric, verdict = summary["metric"], summary["verdict"]
        baseline = summary["baselines"][verdict["baseline"]]
        rows.append(
            [
                name,
                METRIC_NAMES[metric],
                _with_interval(summary["test"][metric]),
                f"{figure(baseline['test'][metric]['value'])} {baseline['title']}",
                verdict["outcome"],
            ]
        )
    return text_table(rows) if len(rows) > 1 else ""


def summary_text(paths: PipelinePaths) -> str:
    summary = _open(paths)
    return f"{paths.name}: {verdict_text(summary)}\n\n{text_table(_scores(summary))}"


def summary_markdown(paths: PipelinePaths) -> str:
    summary = _open(paths)
    verdict = summary["verdict"]
    return (
        f"**{verdict['sentence']}** {capitalised(verdict['evidence'])}.\n\n"
        f"{markdown_table(_scores(summary))}\n\n"
        f"The full report is `{paths.report.relative_to(paths.root).as_posix()}`.\n"
    )


def verdict_text(summary: dict[str, Any]) -> str:
    return f"{summary['verdict']['sentence']}\n{capitalised(summary['verdict']['evidence'])}."


def _open(paths: PipelinePaths) -> dict[str, Any]:
    if not paths.evaluation.is_file():
        raise FourfoldError(
            f"'{paths.name}' has no results yet. Build it with `dvc repro`, "
            "or fetch it with `dvc pull`."
        )
    return read_json(paths.evaluation)


def _scores(summary: dict[str, Any]) -> list[list[str]]:
    baselines = list(summary["baselines"].values())[::-1]
    heading = ["test score", "network (95% interval)", *(each["title"] for each in baselines)]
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
