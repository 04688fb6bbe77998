"""Settling `data.derive` at ingestion: what each expression reads, and what it gives."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import cast

import numpy as np

from ..core.errors import SettingError, suggestion
from ..features import feature_of
from ..features.column import AS_COMPUTED, Column
from ..features.feature import Feature
from ..files.cells import Cells, find_name
from ..files.shelf import Columns
from ..files.tables.whole import Table
from ..params.data import DataSettings
from .derivation import RESULTS, Derivation, Formula, query_over
from .guards import blanks
from .profile import column_entry
from .rows import Rows, take_cells
from .selection import Selection
from .sql import RefusedSql, names_in, quoted, sealed_cursor

_RESULT_OF_TYPE = {
    r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)": "number",
    "INTERVAL": "interval",
    r"DATE|TIMESTAMP[\w ]*": "date",
    "BOOLEAN": "boolean",
    r"VARCHAR|ENUM\(.*\)": "category",
}


class Deriving:
    """`own` chooses among the derived columns as `chosen` did among the file's."""

    def __init__(self, chosen: Selection, images: list[str]) -> None:
        table, data = chosen.table, chosen.data
        self._chosen, self._images, self._sql = chosen, images, data.derive or {}
        self.own = Selection(Table(table.places, table.shelf), data, AS_COMPUTED)
        self.cells = Columns()  # of the sources
        self.columns: dict[str, Column] = {}
        self.derivation = self._settled() if self._sql else Derivation()

    def _settled(self) -> Derivation:
        reads = {name: self._read_by(name) for name in self._sql}
        try:
            order = list(TopologicalSorter(reads).static_order())
        except CycleError as error:
            circle = error.args[1]
            problem = f"depends on itself: {' reads '.join(reversed(circle))}. Break the circle."
            raise SettingError(f"data.derive.{circle[0]}", problem) from None
        features = [feature_of(self.columns[name]) for name in order if name not in self._sql]
        formulas: list[Formula] = []
        for name in [name for name in order if name in self._sql]:
            formulas.append(self._typed(features, formulas, Formula(name, self._sql[name])))
        sources = Rows(cast("dict[str, Cells]", self.cells))
        computed = Derivation(formulas, sources=list(self.columns)).cells(features, sources)
        for formula in formulas:
            self._choose(formula, computed[formula.name])

        needed = set(self.own.columns)
        for name in reversed(order):
            needed.update(reads.get(name, ()) if name in needed else ())
        read = [name for name in self.columns if name in needed]
        return Derivation(
            [formula for formula in formulas if formula.name in needed],
            [self.own.columns[name] for name in sorted(self.own.columns)],
            read,
            [name for name in read if name not in self._chosen.columns],
        )

    def _read_by(self, name: str) -> list[str]:
        table, data = self._chosen.table, self._chosen.data
        known, found = [*table.names, *self._sql], []
        with _about(name):
            if find_name(name, [each for each in known if each != name] + table.names):
                raise RefusedSql("has the name of another column. Give it a new one.")
            for written in names_in(self._sql[name]):
                if (column := find_name(written, known)) is None:
                    raise RefusedSql(
                        f"reads {written!r}, which is not a column. {suggestion(written, known)} "
                        "A text goes in 'single quotes'."
                    )
                if column in data.targets:
                    raise RefusedSql(
                        f"reads the target, {column!r}, which isn't known when you predict, so "
                        "the scores would mean nothing. Derive it from other columns."
                    )
                if column not in self._sql and column not in self.columns:
                    self._add_source(column)
                found.append(column)
            if not found:
                raise RefusedSql('reads no column. Put a name in "double quotes", or in none.')
        return found

    def _add_source(self, name: str) -> None:
        if name in self._images:
            raise RefusedSql(f"reads {name!r}, which holds images. Derive it from other columns.")
        if twin := find_name(name, self.columns):
            raise RefusedSql(f"reads {name!r}, which SQL takes for {twin!r}. Rename one of them.")
        column, self.cells.held[name] = self._chosen.typed(name)
        if not feature_of(column).in_sql:
            raise RefusedSql(f"reads {name!r}, but can't take a column of type {column.type}.")
        self.columns[name] = column

    def _typed(self, sources: list[Feature], earlier: list[Formula], formula: Formula) -> Formula:
        cells = [take_cells(self.cells[each.name], np.arange(1)) for each in sources]
        types = ", ".join(f"{each.name} is a {each.column.type}" for each in sources)
        with _about(formula.name, f" Here {types}."), sealed_cursor() as cursor:
            query = query_over(cursor, sources, cells, [*earlier, formula])
            described = cursor.execute(f"DESCRIBE SELECT {quoted(formula.name)} FROM ({query})")
            [[_, found, *_]] = described.fetchall()
        for pattern, result in _RESULT_OF_TYPE.items():
            if re.fullmatch(pattern, found):
                return replace(formula, result=result)
        problem = f"gives a {found}, but must give a number, a date, a text, or true and false."
        raise SettingError(f"data.derive.{formula.name}", problem)

    def _choose(self, formula: Formula, cells: Cells) -> None:
        name, own, data = formula.name, self.own, self._chosen.data
        if name in data.drop:
            own.entries[name] = column_entry(name, "left out: listed under data.drop")
            return
        usual = RESULTS[formula.result][0]
        if (kind := data.types.get(name, usual)) not in (usual, "category"):
            problem = f"is {kind}, but a derived column like this is a {usual}"
            raise SettingError(f"data.types.{name}", f"{problem}. Remove it.")
        own.table.put(name, cells)
        own.consider({name: kind})
        entry, sql = own.entries[name], " ".join(formula.sql.split())
        if name not in own.columns and not entry["distinct"]:
            problem = "has no value in any row. Check its casts, and what it divides by."
            raise SettingError(f"data.derive.{name}", problem)
        if name in own.columns:
            entry["decision"] += f"; derived as {sql}"
            lacking = np.count_nonzero(blanks(own.cells[name]))
            blank = f", which is blank in {lacking:,} row(s)" if lacking else ""
            self._chosen.table.notes.append(f"Derived {name!r} as {sql}{blank}.")

    def use_sources(self) -> None:
        """Add the columns that callers must send only for the formulas' sake."""
        chosen = self._chosen
        for name in self.derivation.only_sources:
            found = chosen.unprompted(name)
            missing = 1 - found.filled / len(chosen.table)
            chosen.use(self.columns[name], self.cells.held[name], missing, found.distinct)
            chosen.entries[name]["decision"] += "; only to derive from"


def sources_named(data: DataSettings, columns: list[str]) -> set[str]:
    found = set()
    for name, sql in (data.derive or {}).items():
        with _about(name):
            found.update(find_name(written, columns) for written in names_in(sql))
    return found


@contextmanager
def _about(name: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except RefusedSql as error:
        raise SettingError(f"data.derive.{name}", f"{str(error).strip()}{advice}") from None
