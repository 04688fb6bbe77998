"""Choosing a table's inputs, and saying why each other column is left out."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import FourfoldError, SettingError, listing
from ..params.data import DataSettings
from .cells import Cells, Coded, as_text
from .columns import Columns, as_coded
from .guards import (
    UNNAMED,
    blanks,
    distinct_values,
    is_identifier,
    is_whole,
    repeats_target,
    uselessness,
)
from .inference import Conventions, is_code_name, settle_column
from .profile import column_entry
from .schema import Column
from .tables.whole import Table


@dataclass
class Selection:
    columns: list[Column] = field(default_factory=list)
    typed: Columns = field(default_factory=dict)
    entries: list[dict[str, Any]] = field(default_factory=list)
    """For the profile, one for each column of the file."""


def select_inputs(
    table: Table,
    data: DataSettings,
    kind: str,
    roles: dict[str, str],
    targets: np.ndarray,
    conventions: Conventions,
) -> Selection:
    """`roles` says what the columns that are no inputs are for."""
    texts = data.text or []
    free = [name for name in table.columns if name not in roles]
    if kind == "text" and not texts:
        texts = _text_columns(table, free, data, conventions)
    chosen = Selection()
    for name in table.names:
        if name in roles or name not in table.columns:
            entry = column_entry(name, roles.get(name, "left out: listed under data.drop"))
        elif kind == "text" and name not in texts:
            entry = column_entry(name, "left out: not a text column")
        else:
            stated = "text" if name in texts else data.types.get(name)
            entry = _consider(name, table, stated, name in data.keep, conventions, chosen)
        chosen.entries.append(entry)
    if not chosen.columns:
        reasons = [f"{entry['name']} ({entry['decision']})" for entry in chosen.entries]
        raise FourfoldError(
            f"No column is left to learn from: {listing(reasons)}. To use a column that was "
            "left out, list it under data.keep."
        )
    for column in chosen.columns:
        if column.name not in data.keep and repeats_target(chosen.typed[column.name], targets):
            name = json.dumps(column.name, ensure_ascii=False)
            raise SettingError(
                "data.target",
                f"is {data.target!r}, and the column {column.name!r} is only that again, so the "
                f"scores would mean nothing. Under data, add `drop: [{name}]` to leave it out, "
                f"or `keep: [{name}]` if it will really be known when you predict.",
            )
    return chosen


def _consider(
    name: str, table: Table, stated: Any, kept: bool, conventions: Conventions, chosen: Selection
) -> dict[str, Any]:
    cells = table.columns[name]
    rows = len(cells)
    if not stated and not kept and _is_all_different_words(cells, name, conventions):
        return column_entry(name, "left out: identifies rows", type="category", distinct=rows)
    column, typed = settle_column(name, cells, conventions, stated)
    filled, distinct = rows - int(np.count_nonzero(blanks(typed))), distinct_values(typed)
    reason = uselessness(name, filled, distinct, rows)
    has_header = table.form.column_names is None
    if not (reason or stated) and is_identifier(
        column, typed, filled, distinct, has_header=has_header
    ):
        reason = "identifies rows"
    used = not reason or (kept and filled > 0)
    is_code = not reason and not stated and column.type == "number" and is_code_name(name)
    if is_code and distinct > 2 and is_whole(np.asarray(typed)):
        column, typed = settle_column(name, cells, conventions, "category")
    if used:
        chosen.columns.append(column)
        chosen.typed[name] = typed
        if words := [word for word in column.missing if word not in conventions.missing]:
            table.notes.append(f"In {name!r}, read {listing(words)} as missing.")
    return column_entry(
        name,
        _describe(column, distinct) if used else f"left out: {reason}",
        type=column.type,
        used=used,
        missing=1 - filled / rows,
        distinct=distinct,
    )


def _is_all_different_words(cells: Cells, name: str, conventions: Conventions) -> bool:
    """Spot a large table's keys from a sample, which saves reading each of them."""
    if not isinstance(cells, Coded) or len(cells) < 20_000 or len(cells.values) < len(cells):
        return False
    try:
        return settle_column(name, cells[:: len(cells) // 1000], conventions)[0].type == "category"
    except FourfoldError:
        return False


def _describe(column: Column, distinct: int) -> str:
    if column.type == "category":
        return f"category, {distinct:,} values"
    details = [
        detail
        for detail, applies in {
            f"in {column.unit}": column.unit,
            "with a decimal comma": column.decimal == ",",
            "day first": column.day_first is True,
            "month first": column.day_first is False,
        }.items()
        if applies
    ]
    return ", ".join([column.type, *details])


def _text_columns(
    table: Table, free: list[str], data: DataSettings, conventions: Conventions
) -> list[str]:
    """The columns of sentences, or failing that the one with the longest cells."""
    lengths, prose = {}, []
    for name in free:
        sample = as_coded(table.columns[name][:: len(table) // 2000 + 1])
        cells = [as_text(cell).strip() for cell in sample.tolist()]
        if UNNAMED.fullmatch(name) and sum(map(bool, cells)) < 0.05 * len(cells):
            continue
        try:
            kind = settle_column(name, sample, conventions, data.types.get(name))[0].type
        except FourfoldError:
            continue  # damaged numbers or dates, which a text model doesn't need
        if kind == "text":
            prose.append(name)
        elif kind == "category":
            words = sum(cell.count(" ") for cell in cells)
            lengths[name] = (not is_code_name(name), words, sum(map(len, cells)))
    if not prose and not lengths:
        raise SettingError(
            "data.text",
            f"is needed, since none of {listing(free)} looks like text. Name the text column, or "
            "choose a model for tables, such as ann.",
        )
    return prose or [max(lengths, key=lambda name: lengths[name])]
