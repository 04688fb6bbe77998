"""What ingestion found and decided, for the report and for the person who runs it."""

from hashlib import sha256
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import blocks, count_distinct
from ..core.errors import listing
from ..core.hashing import mix
from ..files.cells import MISSING, Cells, Coded, cell_hashes, distinct_values, fold
from .dataset import Dataset

if TYPE_CHECKING:
    from ..files.tables.whole import Table

_MOST_LISTED = 200
_MOST_MEASURED = 20_000  # cells of a column that nothing else reads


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
    dataset: Dataset, columns: list[dict[str, Any]], table: Table, inputs: np.ndarray | None = None
) -> dict[str, Any]:
    """`inputs` has a hash of each row's, unless all rows differ in them."""
    goals = {target.name for target in dataset.targets}
    unused = [e["name"] for e in columns if not e["used"] and e["name"] in table.columns]
    unread = set(unused) - goals
    columns = [
        _measured(each, table.columns[each["name"]]) if each["name"] in unread else each
        for each in columns
    ]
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
        "unit": table.places.unit,
        "duplicates": 0 if inputs is None else _duplicates(table, inputs, unused),
        "same_inputs": 0 if inputs is None else len(table) - count_distinct(inputs),
        "columns": columns,
        "targets": targets,
        "notes": table.notes,
    }


def _measured(entry: dict[str, Any], cells: Cells) -> dict[str, Any]:
    """A column that is left out has blanks too."""
    if entry["missing"]:
        return entry
    if len(cells) > _MOST_MEASURED:
        cells = cells[np.random.default_rng(0).integers(len(cells), size=_MOST_MEASURED)]
    elif entry["distinct"] is None and (isinstance(cells, Coded) or cells.dtype.kind == "f"):
        entry = entry | {"distinct": distinct_values(cells)}
    if isinstance(cells, Coded):
        blank = cells.spread([fold(value) in MISSING for value in cells.values], bool)
    else:
        blank = cells != cells
    return entry | {"missing": round(float(blank.mean()), 6)}


def _duplicates(table: Table, inputs: np.ndarray, others: list[str]) -> int:
    """Rows that repeat an earlier one in every column of the file."""
    hashes = inputs.copy()
    for name in others:
        cells = table.columns[name]
        numbers = cells.codes if isinstance(cells, Coded) else cells
        for block in blocks(len(hashes)):
            hashes[block] = mix(hashes[block]) ^ cell_hashes(numbers[block].astype(float))
    return len(table) - count_distinct(hashes)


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
