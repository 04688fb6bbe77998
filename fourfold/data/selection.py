"""Choosing a table's inputs, and saying why each other column is left out."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.errors import FourfoldError, SettingError
from ..features import feature_of, settle_column
from ..features.column import Column, Conventions, is_code_name, is_whole
from ..files.cells import Cells, Coded, as_coded, as_text, distinct_values
from ..files.tables.whole import Table
from ..params.data import DataSettings
from ..targets.target import Target
from .guards import UNNAMED, blanks, is_identifier, repeats_target, uselessness
from .profile import column_entry


@dataclass
class Selection:
    table: Table
    data: DataSettings
    conventions: Conventions
    columns: dict[str, Column] = field(default_factory=dict)
    cells: dict[str, Cells] = field(default_factory=dict)
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)  # for the profile

    def consider(self, name: str, stated: str | None) -> None:
        cells, conventions, kept = (
            self.table.columns[name],
            self.conventions,
            name in self.data.keep,
        )
        rows = len(cells)
        if not stated and not kept and _is_all_different_words(cells, name, conventions):
            self.entries[name] = column_entry(name, "left out: identifies rows", distinct=rows)
            return
        column, typed = settle_column(name, cells, conventions, stated)
        outline = _outline(typed)
        filled, distinct = rows - int(np.count_nonzero(blanks(outline))), distinct_values(outline)
        reason = uselessness(name, filled, distinct, rows)
        has_header = self.table.form.column_names is None
        if not (reason or stated) and is_identifier(
            column, typed, filled, distinct, has_header=has_header
        ):
            reason = "identifies rows"
        is_code = not reason and not stated and column.type == "number" and is_code_name(name)
        if is_code and distinct > 2 and is_whole(np.asarray(typed)):
            column, typed = settle_column(name, cells, conventions, "category")
        if reason and not (kept and filled):
            self.entries[name] = column_entry(name, f"left out: {reason}", distinct=distinct)
            return
        self.use(column, typed, 1 - filled / rows, distinct)

    def use(self, column: Column, cells: Cells, missing: float, distinct: int | None) -> None:
        name, decision = column.name, feature_of(column).read_as(distinct or 0)
        self.columns[name], self.cells[name] = column, cells
        self.entries[name] = column_entry(name, decision, column.type, missing, distinct)

    def likeliest_text(self, free: list[str]) -> str | None:
        """Where no column holds sentences, the one with the longest cells."""
        lengths = {}
        for name in free:
            sample = as_coded(self.table.columns[name][:: len(self.table) // 2000 + 1])
            cells = [as_text(cell).strip() for cell in sample.tolist()]
            if UNNAMED.fullmatch(name) and sum(map(bool, cells)) < 0.05 * len(cells):
                continue
            try:
                column, _ = settle_column(name, sample, self.conventions, self.data.types.get(name))
            except FourfoldError:
                continue  # which `consider` reports with its line
            if column.type == "category":
                words = sum(cell.count(" ") for cell in cells)
                lengths[name] = (not is_code_name(name), words, sum(map(len, cells)))
        return max(lengths, key=lambda name: lengths[name], default=None)

    def has(self, kind: str) -> bool:
        return any(column.type == kind for column in self.columns.values())

    def check_leaks(self, target: Target, truth: np.ndarray) -> None:
        known = np.flatnonzero(target.known(truth))
        marks = (
            truth
            if truth.ndim == 1
            else np.nan_to_num(target.marks(truth, target)).astype(np.int64)
        )
        for name, cells in self.cells.items():
            if name in self.data.keep or self.columns[name].shape:
                continue
            if repeats_target(cells if len(known) == len(truth) else cells[known], marks[known]):
                quoted = json.dumps(name, ensure_ascii=False)
                raise SettingError(
                    "data.target",
                    f"is {target.name!r}, and the column {name!r} is only that again, so the "
                    f"scores would mean nothing. Under data, add `drop: [{quoted}]` to leave it "
                    f"out, or `keep: [{quoted}]` if it will really be known when you predict.",
                )


def _outline(cells: Cells) -> Cells:
    """One number for a cell of several, which is enough to tell cells apart."""
    if isinstance(cells, Coded) or cells.ndim == 1:
        return cells
    return cells @ np.sqrt(np.arange(2, cells.shape[1] + 2))


def _is_all_different_words(cells: Cells, name: str, conventions: Conventions) -> bool:
    """Spot a large table's keys from a sample, which saves reading each of them."""
    if not isinstance(cells, Coded) or len(cells) < 20_000 or len(cells.values) < len(cells):
        return False
    try:
        return settle_column(name, cells[:: len(cells) // 1000], conventions)[0].type == "category"
    except FourfoldError:
        return False
