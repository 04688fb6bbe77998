"""The report's tables and lists of facts."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..evaluation.cells import cell_text
from ..evaluation.wording import METRIC_NAMES, capitalised, figure, shortened
from ..files import read_json
from ..params.model import KINDS
from ..paths import PipelinePaths
from .mistakes import Mistake, data_address

_MOST_CANDIDATES = 12
_MOST_CLASSES = 12
_MOST_COLUMNS = 100


@dataclass(frozen=True)
class Table:
    heading: list[str]
    rows: list[list[str]]
    worded: Collection[int] = ()  # the columns that hold words, and not figures
    note: str = ""


def mistake_table(mistakes: list[Mistake], column_count: int) -> Table:
    names = list(mistakes[0].inputs) if mistakes else []
    rows = [
        [
            each.source,
            each.actual,
            f"{each.predicted} ({each.confidence})" if each.confidence else each.predicted,
            *each.inputs.values(),
        ]
        for each in mistakes
    ]
    note = f"Shown with the {len(names)} columns that matter most." * (len(names) < column_count)
    heading = ["Row", "Actual", "Predicted", *(shortened(name, 24) for name in names)]
    return Table(heading, rows, note=note)


def network_facts(network: dict[str, Any]) -> dict[str, str]:
    settings = network["model"] | network["train"] | {"epochs": network["epochs_trained"]}
    facts = {
        "Family": capitalised(KINDS[settings.pop("kind")].title),
        "Parameters": f"{network['parameter_count']:,}",
    }
    return facts | {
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
    picture = paths.search / "importance.svg"
    return {
        "sentence": f"{summary['candidates']:,} candidates were ranked by "
        f"{METRIC_NAMES[summary['metric']]} over {summary['folds']} folds of the training rows. "
        f"Chosen: {winner or 'the settings as given'}.",
        "table": Table(names, rows, note="All are in trials.csv." * (len(trials) > len(rows))),
        "picture": picture.is_file() and data_address(picture.read_bytes(), "image/svg+xml"),
    }


def data_facts(profile: dict[str, Any], split_rows: dict[str, int]) -> dict[str, Any]:
    rows, classes = profile["rows"], profile["classes"]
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
    if shape := profile["image"]:
        facts["Image size"] = f"{shape[1]} by {shape[0]}, {'grey' if shape[2] == 1 else 'colour'}"
    if spread := profile["target_range"]:
        facts["Target"] = f"{cell_text(spread['min'])} to {cell_text(spread['max'])}"
        facts["Median target"] = cell_text(spread["median"])
    largest = sorted(classes, key=lambda each: -each["rows"])[:_MOST_CLASSES]
    part = f"The {len(largest)} largest of {len(classes):,} classes."
    return {
        "rows": facts,
        "notes": profile["notes"],
        "balance": [
            (
                str(each["label"]),
                each["rows"],
                f"{each['rows']:,} ({each['rows'] / rows['used']:.0%})",
            )
            for each in largest
        ],
        "balance_note": part if len(largest) < len(classes) else "Of all the rows used.",
        "columns": _column_table(profile["columns"]),
    }


def _column_table(columns: list[dict[str, Any]]) -> Table:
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
    return Table(["Column", "Read as", "Blank", "Distinct"], rows, (1,), note)


def _setting_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_setting_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_setting_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return cell_text(value)
