"""Choosing a table's inputs, and saying why each other column is left out."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.errors import FourfoldError, SettingError
from ..core.threads import in_order, suits_threads
from ..features import feature_of, settle_column
from ..features.column import Column, Conventions, is_code_name, is_whole
from ..files.cells import Cells, Coded, as_coded, as_text, distinct_values
from ..files.shelf import Columns, Held
from ..files.tables.whole import Table
from ..params.data import DataSettings
from ..targets.target import Target
from .guards import IDENTIFIES, UNNAMED, blanks, is_identifier, repeats_target, uselessness
from .profile import column_entry
from .suspects import check_sums, check_wild_values, sample_of


@dataclass(frozen=True)
class Finding:
    """What a column's cells turn out to be."""

    column: Column
    cells: Held
    filled: int
    distinct: int
    reason: str | None = None  # why it would be left out


@dataclass
class Selection:
    table: Table
    data: DataSettings
    conventions: Conventions
    columns: dict[str, Column] = field(default_factory=dict)
    cells: Columns = field(default_factory=Columns)
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)  # for the profile
    _unprompted: dict[str, Finding] = field(default_factory=dict)

    def consider(self, types: dict[str, str | None]) -> None:
        """Use each of these columns or leave it out. None stands for a type that isn't stated."""
        rows = len(self.table)
        findings = in_order(self._find_input, types.items(), threaded=suits_threads(rows))
        for name, found in zip(types, findings, strict=True):
            if found.reason and not (name in self.data.keep and found.filled):
                decision = f"left out: {found.reason}"
                self.entries[name] = column_entry(
                    name, decision, None, 1 - found.filled / rows, found.distinct
                )
            else:
                self.use(found.column, found.cells, 1 - found.filled / rows, found.distinct)

    def unprompted(self, name: str) -> Finding:
        """What any of the table's columns is, if the settings say nothing about it."""
        if name not in self._unprompted:
            try:
                self._unprompted[name] = self._glance(name) or self._find(name, None)
            except FourfoldError:  # it is dropped or has a stated type, perhaps for this reason
                self._unprompted[name] = self._as_written(name, None)
        return self._unprompted[name]

    def typed(self, name: str) -> tuple[Column, Held]:
        """Any of the table's columns, as it is or would be used."""
        if name in self.columns:
            return self.columns[name], self.cells.held[name]
        found = self._find(name, self.data.types.get(name))
        return found.column, found.cells

    def forget_findings(self) -> None:
        """For when the table has lost rows since."""
        self._unprompted.clear()

    def _find_input(self, entry: tuple[str, str | None]) -> Finding:
        name, stated = entry
        if stated or name in self.data.keep:
            found = self._find(name, stated)
        else:
            found = self._unprompted[name] = self._glance(name) or self._find(name, None)
        is_number = not (found.reason or stated) and found.column.type == "number"
        is_code = is_number and is_code_name(name) and found.distinct > 2
        if not (is_code and is_whole(np.asarray(found.cells()))):
            return found
        column, typed = settle_column(name, self.table.columns[name], self.conventions, "category")
        return replace(found, column=column, cells=self.table.shelf.put(typed))

    def _find(self, name: str, stated: str | None) -> Finding:
        table, cells = self.table, self.table.columns[name]
        column, typed = settle_column(name, cells, self.conventions, stated)
        outline, rows = _outline(typed), len(cells)
        filled, distinct = rows - int(np.count_nonzero(blanks(outline))), distinct_values(outline)
        reason = uselessness(name, filled, distinct, rows)
        has_header = table.form.column_names is None
        if not (reason or stated) and is_identifier(
            column, typed, filled, distinct, has_header=has_header
        ):
            reason = IDENTIFIES
        held = table.columns.held[name] if typed is cells else table.shelf.put(typed)
        return Finding(column, held, filled, distinct, reason)

    def _glance(self, name: str) -> Finding | None:
        """Spot a large table's keys from a sample, which saves reading each of them."""
        cells = self.table.columns[name]
        if not isinstance(cells, Coded) or len(cells.values) < max(20_000, 0.95 * len(cells)):
            return None
        try:
            column, _ = settle_column(name, cells[:: len(cells) // 1000], self.conventions)
        except FourfoldError:
            return None
        return self._as_written(name, IDENTIFIES) if column.type == "category" else None

    def _as_written(self, name: str, reason: str | None) -> Finding:
        held = self.table.columns.held[name]
        distinct = len(as_coded(held()).values)
        return Finding(Column(name, "category"), held, len(self.table), distinct, reason)

    def use(self, column: Column, cells: Held, missing: float, distinct: int | None) -> None:
        name, decision = column.name, feature_of(column).read_as(distinct or 0)
        self.columns[name], self.cells.held[name] = column, cells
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

    def check_target(self, target: Target, truth: np.ndarray) -> None:
        if target.name not in self.data.keep:
            check_wild_values(target, truth, self.table.places)
        known = slice(None) if (has := target.known(truth)).all() else np.flatnonzero(has)
        marks = (
            truth
            if truth.ndim == 1
            else np.nan_to_num(target.marks(truth, target)).astype(np.int64)
        )[known]
        sample, amounts = sample_of(truth) if target.is_amount else None, {}
        for name in self.cells:
            if name in self.data.keep or self.columns[name].shape:
                continue
            cells = self.cells[name]
            if repeats_target(cells if len(marks) == len(truth) else cells[known], marks):
                quoted = json.dumps(name, ensure_ascii=False)
                raise SettingError(
                    "data.target",
                    f"is {target.name!r}, and the column {name!r} is only that again, so the "
                    f"scores would mean nothing. Under data, add `drop: [{quoted}]` to leave it "
                    f"out, or `keep: [{quoted}]` if it will really be known when you predict.",
                ).mended_by("data.drop", "data.keep")
            if sample is not None and isinstance(cells, np.ndarray):
                # Days lie between two dates.
                amounts[name] = cells[sample] / (86_400 if self.columns[name].type == "date" else 1)
        if sample is not None:
            check_sums(target, truth[sample], amounts)


def _outline(cells: Cells) -> Cells:
    """One number for a cell of several, which is enough to tell cells apart."""
    if isinstance(cells, Coded) or cells.ndim == 1:
        return cells
    return cells @ np.sqrt(np.arange(2, cells.shape[1] + 2))
