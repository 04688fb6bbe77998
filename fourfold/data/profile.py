"""What ingestion found and decided, for the report and for the person who runs it."""

from hashlib import sha256
from typing import TYPE_CHECKING, Any

from ..core.errors import listing
from ..files.cells import cell_hashes
from .dataset import Dataset

if TYPE_CHECKING:
    from ..files.tables.whole import Table

_MOST_LISTED = 200


def column_entry(
    name: str,
    decision: str,
    kind: str | None = None,
    missing: float = 0,
    distinct: int | None = None,
) -> dict[str, Any]:
    """Only a column that is used has a `kind`."""
    facts = {"decision": decision, "missing": round(missing, 6), "distinct": distinct}
    return {"name": name, "type": kind, "used": bool(kind), **facts}


def make_profile(
    dataset: Dataset, columns: list[dict[str, Any]], table: Table, duplicates: int
) -> dict[str, Any]:
    targets = []
    for target, truth in zip(dataset.targets, dataset.truths, strict=True):
        known = truth[target.known(truth)]
        facts = {"name": target.name, "phrase": target.phrase(), "rows": len(known)}
        targets.append(facts | target.profile(known))
    labels = "".join(repr(target.classes) for target in dataset.targets)
    content, whole = dataset.with_truths(dataset.row_hashes), sha256(labels.encode())
    if dataset.weights is not None:
        content ^= cell_hashes(dataset.weights.astype(float))
    content.sort()
    whole.update(content.data)
    return {
        "data_hash": whole.hexdigest(),
        "rows": {
            "read": len(dataset) + sum(table.left_out.values()),
            "used": len(dataset),
            "left_out": table.left_out,
        },
        "duplicates": duplicates,
        "columns": columns,
        "targets": targets,
        "notes": table.notes,
    }


def column_table(profile: dict[str, Any]) -> list[str]:
    """What was decided for each column, a line each."""
    columns = profile["columns"]
    width = min(30, max(len(column["name"]) for column in columns))
    lines = []
    for column in columns[:_MOST_LISTED]:
        share = column["missing"]
        missing = f"; {max(share, 0.001):.1%} missing" if share else ""
        lines.append(f"  {column['name']:<{width}}  {column['decision']}{missing}")
    if len(columns) > _MOST_LISTED:
        lines.append(f"  and {len(columns) - _MOST_LISTED:,} more, which the report lists")
    return lines


def summary(profile: dict[str, Any], *, columns: bool = True) -> list[str]:
    """The sentences that a run prints."""
    rows = profile["rows"]
    goals = [
        f"The target {each['name']!r} is {each['phrase']}"
        + f", in {each['rows']:,} of the rows" * (each["rows"] < rows["used"])
        for each in profile["targets"]
    ]
    lines = [f"Read {rows['used']:,} rows. {'. '.join(goals)}."]
    lines += [f"Left out {count:,} row(s): {why}." for why, count in rows["left_out"].items()]
    unused: dict[str, list[str]] = {}
    for column in profile["columns"] if columns else []:
        if (decision := column["decision"]).startswith("left out: "):
            unused.setdefault(decision.removeprefix("left out: "), []).append(column["name"])
    lines += [f"Left out {listing(names)}: {why}." for why, names in unused.items()]
    return lines + profile["notes"]
