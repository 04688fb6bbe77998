"""The report's tables and lists of facts."""

import base64
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...core.disk import read_json
from ...core.paths import PipelinePaths
from ...core.wording import METRIC_NAMES, capitalised, cell_text, figure, shortened
from ...params.model import KINDS
from .mistakes import Mistake

_MOST_CANDIDATES = 12
_MOST_CLASSES = 12
_MOST_COLUMNS = 100


@dataclass(frozen=True)
class Grid:
    heading: list[str]
    rows: list[list[str]]
    worded: Collection[int] = ()  # the columns that hold words, and not figures
    note: str = ""


def mistake_table(mistakes: list[Mistake], names: list[str]) -> Grid:
    heading = ["Row", "Actual", "Predicted", *(shortened(name, 24) for name in names)]
    return Grid(
        heading, [[each.source, each.actual, each.predicted, *each.cells] for each in mistakes]
    )


def network_facts(network: dict[str, Any]) -> dict[str, str]:
    settings = network["model"] | network["train"] | {"epochs": network["epochs_trained"]}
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
    winner = ", ".join(f"{key} {_setting_text(value)}" for key, value in summary["winner"].items())
    picture = base64.b64encode((paths.search / "importance.svg").read_bytes()).decode()
    return {
        "sentence": f"{summary['candidates']:,} candidates were ranked by "
        f"{METRIC_NAMES[summary['metric']]} over {summary['folds']} folds of the training rows. "
        f"Chosen: {winner or 'the settings as given'}.",
        "table": Grid(names, rows, note="All are in trials.csv." * (len(trials) > len(rows))),
        "picture": f"data:image/svg+xml;base64,{picture}",
    }


def data_facts(profile: dict[str, Any], split_rows: dict[str, int]) -> dict[str, Any]:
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
            facts[shortened(target["name"], 40)] = f"{low} to {high}, median {median}"
    return {
        "rows": facts,
        "notes": profile["notes"],
        "balances": [_balance(target) for target in profile["targets"] if target["classes"]],
        "columns": _column_table(profile["columns"]),
    }


def _balance(target: dict[str, Any]) -> dict[str, Any]:
    classes = target["classes"]
    largest = sorted(classes, key=lambda each: -each["rows"])[:_MOST_CLASSES]
    part = f" The {len(largest)} largest of {len(classes):,}." * (len(largest) < len(classes))
    bars = [
        (
            str(each["label"]),
            each["rows"],
            f"{each['rows']:,} ({each['rows'] / target['rows']:.0%})",
        )
        for each in largest
    ]
    note = f"Of the {target['rows']:,} rows that have it.{part}"
    return {"name": target["name"], "bars": bars, "note": note}


def _column_table(columns: list[dict[str, Any]]) -> Grid:
    rows = [
        [
            shortened(each["name"], 40),
            each["decision"],
            f"{max(each['missing'], 0.001):.1%}" if each["missing"] else "",
            "" if each["distinct"] is None else f"{each['distinct']:,}",
        ]
        for each in columns[:_MOST_COLUMNS]
    ]
    note = f"The first {len(rows)} of {len(columns):,} columns." * (len(rows) < len(columns))
    return Grid(["Column", "Read as", "Blank", "Distinct"], rows, (1,), note)


def _setting_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_setting_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_setting_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return cell_text(value)
