"""Derived columns. They are computed whenever rows are encoded, so callers never send them."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import blocks
from ..features.column import Column
from ..features.feature import Feature
from ..files.cells import Cells, Coded
from .rows import Rows, join_rows, take_cells
from .sql import names_in, quoted, sealed_cursor

_ROWS_AT_ONCE = 100_000
# By the kind of a formula's value: its type of column, and how it is fetched.
RESULTS = {
    "number": ("number", "coalesce(try({}::DOUBLE), 'nan')"),
    "interval": ("number", "coalesce(epoch({}) / 86400, 'nan')"),
    "date": ("date", "coalesce(try(epoch_us({}::TIMESTAMP))::DOUBLE, 'nan')"),
    "boolean": ("boolean", "coalesce({}::VARCHAR, '')"),
    "category": ("category", "coalesce({}::VARCHAR, '')"),
}


@dataclass(frozen=True)
class Formula:
    name: str
    sql: str
    result: str = "category"  # among `RESULTS`


@dataclass(frozen=True)
class Derivation:
    formulas: list[Formula] = field(default_factory=list)  # each after those that it reads
    columns: list[Column] = field(default_factory=list)  # of those that the model learns from
    sources: list[str] = field(default_factory=list)  # the callers' columns that they read
    only_sources: list[str] = field(default_factory=list)  # those that the model doesn't see

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Derivation:
        formulas = [Formula(**each) for each in stored.get("formulas", [])]
        columns = [Column(**each) for each in stored.get("columns", [])]
        return cls(**stored | {"formulas": formulas, "columns": columns})

    def cells(self, features: list[Feature], rows: Rows, some: np.ndarray | None = None) -> Rows:
        """Each formula's values for all or `some` rows, as a file would hold them."""
        sources = [feature for feature in features if feature.name in self.sources]
        some = np.arange(len(rows)) if some is None else some
        parts = [
            self._computed(sources, [take_cells(rows[f.name], some[block]) for f in sources])
            for block in (blocks(len(some), _ROWS_AT_ONCE) if len(some) else [slice(0)])
        ]
        return join_rows(parts) if parts[1:] else parts[0]

    def _computed(self, sources: list[Feature], cells: list[Cells]) -> Rows:
        wanted = ", ".join(
            f"{RESULTS[each.result][1].format(quoted(each.name))} AS {quoted(each.name)}"
            for each in self.formulas
        )
        with sealed_cursor() as cursor:
            query = query_over(cursor, sources, cells, self.formulas)
            found = cursor.execute(f"SELECT {wanted} FROM ({query})").fetchnumpy()
        return Rows({f.name: _as_cells(np.asarray(found[f.name]), f.result) for f in self.formulas})


def query_over(
    cursor: Any, sources: list[Feature], cells: list[Cells], formulas: list[Formula]
) -> str:
    """A query for the sources and the formulas. A value that can't be computed is NULL."""
    pairs = list(enumerate(zip(sources, cells, strict=True)))
    cursor.register("given", {f"c{place}": each.for_sql(own) for place, (each, own) in pairs})
    typed = (f"{f.in_sql.format(f'c{place}')} AS {quoted(f.name)}" for place, (f, _) in pairs)
    query = f"SELECT {', '.join(typed)} FROM given"
    for formula in formulas:
        names_in(formula.sql)  # a bundle's too is checked before it runs
        query = f"SELECT *, try((\n{formula.sql}\n)) AS {quoted(formula.name)} FROM ({query})"
    return query


def _as_cells(values: np.ndarray, result: str) -> Cells:
    if result == "date":
        return values.astype("timedelta64[us]") + np.datetime64(0, "us")
    return values if RESULTS[result][0] == "number" else Coded.of(values.tolist())
