"""What ingestion found and decided, for the report and for the person who runs it."""

from hashlib import sha256
from typing import Any

import numpy as np

from ..errors import listing
from .dataset import RowFacts
from .hashing import cell_hashes, mix
from .schema import Schema

_MOST_LISTED = 200


def column_entry(
    name: str,
    decision: str,
    *,
    type: str | None = None,
    used: bool = False,
    missing: float = 0.0,
    distinct: int | None = None,
) -> dict[str, Any]:
    return {
        "name": name,
        "type": type,
        "used": used,
        "decision": decision,
        "missing": round(missing, 6),
        "distinct": distinct,
    }


def make_profile(
    schema: Schema,
    facts: RowFacts,
    columns: list[dict[str, Any]],
    left_out: dict[str, int],
    notes: list[str],
    duplicates: int,
) -> dict[str, Any]:
    targets = facts.targets
    classes, target_range = [], None
    if schema.classes:
        sizes = np.bincount(targets, minlength=len(schema.classes)).tolist()
        classes = [{"label": c, "rows": n} for c, n in zip(schema.classes, sizes, strict=True)]
    else:
        low, median, high = np.quantile(targets, [0, 0.5, 1]).tolist()
        target_range = {"min": low, "median": median, "max": high}
    content = np.sort(mix(facts.row_hashes ^ cell_hashes(targets.astype(np.float64))))
    return {
        "kind": schema.kind,
        "task": schema.task,
        "target": schema.target,
        "data_hash": sha256(repr(schema.classes).encode() + content.tobytes()).hexdigest(),
        "rows": {
            "read": len(targets) + sum(left_out.values()),
            "used": len(targets),
            "left_out": left_out,
        },
        "duplicates": duplicates,
        "columns": columns,
        "classes": classes,
        "target_range": target_range,
        "image": schema.image and list(schema.image),
        "notes": notes,
    }


def column_table(profile: dict[str, Any]) -> list[str]:
    """What was decided for each column, a line each."""
    columns = profile["columns"]
    width = min(30, max(len(column["name"]) for column in columns))
    lines = []
    for column in columns[:_MOST_LISTED]:
        share = column["missing"] if column["used"] else 0
        missing = f"; {max(share, 0.001):.1%} missing" if share else ""
        lines.append(f"  {column['name']:<{width}}  {column['decision']}{missing}")
    if len(columns) > _MOST_LISTED:
        lines.append(f"  and {len(columns) - _MOST_LISTED:,} more, which the report lists")
    return lines


def summary(profile: dict[str, Any], *, columns: bool = True) -> list[str]:
    """The sentences that a run prints."""
    rows, labels = profile["rows"], [entry["label"] for entry in profile["classes"]]
    what = f"{rows['used']:,} rows"
    if shape := profile["image"]:
        tone = "grey" if shape[2] == 1 else "colour"
        what = f"{rows['used']:,} {tone} images of {shape[1]}x{shape[0]} pixels"
    goal = "an amount"
    if len(labels) == 2:
        goal = f"{listing(labels[1:])} (the positive class) or {listing(labels[:1])}"
    elif labels:
        goal = f"one of {len(labels):,} classes: {listing(labels)}"
    lines = [f"Read {what}. The target {profile['target']!r} is {goal}."]
    lines += [f"Left out {count:,} row(s): {why}." for why, count in rows["left_out"].items()]
    unused: dict[str, list[str]] = {}
    for column in profile["columns"] if columns else []:
        if (decision := column["decision"]).startswith("left out: "):
            unused.setdefault(decision.removeprefix("left out: "), []).append(column["name"])
    lines += [f"Left out {listing(names)}: {why}." for why, names in unused.items()]
    return lines + profile["notes"]
