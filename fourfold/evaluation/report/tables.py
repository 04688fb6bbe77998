"""The report's tables and lists of facts."""

import base64
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...core.disk import read_json
from ...core.paths import PipelinePaths
from ...core.wording import METRIC_NAMES, capitalised, cell_text, figure, told_apart
from ...features.feature import Feature
from ...params.model import KINDS
from .figures import Bars
from .mistakes import Mistake

_MOST_CANDIDATES = 12
_MOST_CLASSES = 12
_MOST_UNFOLDED = 40
_LEFT_OUT = "left out: "
_SEARCH_TITLES = {"mean": "Mean score", "deviation": "Spread over folds"}


@dataclass(frozen=True)
class Grid:
    heading: list[str]
    rows: list[list[str]]
    worded: Collection[int] = ()  # the columns that hold words, and not figures
    note: str = ""


def mistake_table(mistakes: list[Mistake], names: list[str]) -> Grid:
    heading = [*(mistakes[0].source if mistakes else ()), "Actual", "Predicted", *names]
    rows = [[*each.source.values(), each.actual, each.predicted, *each.cells] for each in mistakes]
    return Grid(heading, rows, range(len(heading) - len(names)))


def network_facts(network: dict[str, Any]) -> dict[str, str]:
    settings = network["model"] | network["train"] | {"epochs": network["epochs_trained"]}
    settings.pop("pretrained", None)  # which "How it was made" names
    facts = {
        "Family": capitalised(KINDS[settings.pop("kind")].title),
        "Parameters": f"{network['parameter_count']:,}",
        "Copies averaged": str(network["copies"]) if network["copies"] > 1 else "",
    }
    return {name: value for name, value in facts.items() if value} | {
        capitalised(name.replace("_", " ")): _setting_text(value)
        for name, value in settings.items()
        if value and value != "none"
    }


def search_facts(paths: PipelinePaths) -> dict[str, Any] | None:
    if not (summary := read_json(paths.search / "summary.json")):
        return None
    trials = pd.read_csv(paths.trials, dtype=str, keep_default_na=False)
    names = [name for name in trials if not name.startswith("fold")]
    rows = [
        [figure(float(row[n])) if n in ("mean", "deviation") and row[n] else row[n] for n in names]
        for row in trials.head(_MOST_CANDIDATES).to_dict("records")
    ]
    titles = [n if "." in n else _SEARCH_TITLES.get(n, capitalised(n)) for n in names]
    winner = ", ".join(f"{key} {_setting_text(value)}" for key, value in summary["winner"].items())
    picture = base64.b64encode((paths.search / "importance.svg").read_bytes()).decode()
    return {
        "sentence": f"{summary['candidates']:,} candidates were ranked by "
        f"{METRIC_NAMES[summary['metric']]} over {summary['folds']} folds of the training rows. "
        f"Chosen: {winner or 'the settings as given'}.",
        "table": Grid(titles, rows, note="All are in trials.csv." * (len(trials) > len(rows))),
        "picture": f"data:image/svg+xml;base64,{picture}",
    }


def data_facts(
    profile: dict[str, Any], split_rows: dict[str, int], features: list[Feature]
) -> dict[str, Any]:
    rows = profile["rows"]
    counts = {
        "Read": rows["read"],
        "Used": rows["used"],
        "Duplicates": profile["duplicates"],
        "Training": split_rows["train"],
        "Validation": split_rows["validation"],
        "Test": split_rows["test"],
        **{f"Left out: {reason}": count for reason, count in rows["left_out"].items()},
    }
    facts = {name: f"{count:,}" for name, count in counts.items()}
    for target in profile["targets"]:
        if spread := target["range"]:
            low, median, high = map(cell_text, spread.values())
            facts[target["name"]] = f"{low} to {high}, median {median}"
    alike = profile["same_inputs"] - profile["duplicates"]
    note = (
        f"{alike:,} row(s) look the same to the model as an earlier row. They aren't duplicates, "
        "since they differ in the target or in a column that is left out."
    )
    return {
        "rows": facts,
        "notes": [note] * (alike > 0) + profile["notes"],
        "balances": [_balance(target) for target in profile["targets"] if target["classes"]],
        "columns": _column_tables(profile["columns"], {each.name: each for each in features}),
    }


def _balance(target: dict[str, Any]) -> dict[str, Any]:
    classes = target["classes"]
    largest = sorted(classes, key=lambda each: -each["rows"])[:_MOST_CLASSES]
    part = f" The {len(largest)} largest of {len(classes):,}." * (len(largest) < len(classes))
    labels = told_apart([each["label"] for each in largest], 60)
    bars = [
        (label, each["rows"], f"{each['rows']:,} ({each['rows'] / target['rows']:.0%})")
        for label, each in zip(labels, largest, strict=True)
    ]
    note = f"Of the {target['rows']:,} rows that have it.{part}"
    return {"name": target["name"], "bars": Bars(bars, "Rows", least_step=1), "note": note}


def _column_tables(
    columns: list[dict[str, Any]], features: dict[str, Feature]
) -> dict[str, list[Grid]]:
    """Every column is listed. A long list's second part is for folding away."""
    groups: dict[tuple[str, str], list[list[str]]] = {}
    for each in sorted(columns, key=lambda each: each["decision"].startswith(_LEFT_OUT)):
        name, decision, share = each["name"], each["decision"], each["missing"]
        is_left_out = decision.startswith(_LEFT_OUT)
        group = ("Columns left out", "Why") if is_left_out else ("Columns used", "Read as")
        groups.setdefault(group, []).append(
            [
                name,
                decision.removeprefix(_LEFT_OUT) + _kept(features.get(name), each["distinct"]),
                f"{max(share, 0.001):.1%}" if share else "0%",
                "" if each["distinct"] is None else f"{each['distinct']:,}",
            ]
        )
    return {
        title: [
            Grid(["Column", about, "Blank", "Distinct"], part, (0, 1))
            for part in (rows[:_MOST_UNFOLDED], rows[_MOST_UNFOLDED:])
            if part
        ]
        for (title, about), rows in groups.items()
    }


def _kept(feature: Feature | None, distinct: int | None) -> str:
    kept = feature.describe().get("categories") if feature else None
    if kept is None or len(kept) >= (distinct or 0):
        return ""
    if not kept:
        return "; all are too rare for the network to keep"
    return f"; the network keeps {len(kept):,}, and takes the rarer ones as one"


def _setting_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_setting_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_setting_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return cell_text(value)
