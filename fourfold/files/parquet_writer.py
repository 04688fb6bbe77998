"""Writing Parquet. Only a whole column shows its type, so the rows wait in a text file."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from .spelling import only_texts, plain_numbers, quoted, quoted_where_needed, text_of, values_of
from .tables.parquet import hide_progress

_GROUP_CELLS = 2_000_000
_DECIMAL_DIGITS = 38
_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", date: "DATE", time: "TIME"}
_ARRAY_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "u": "BIGINT", "f": "DOUBLE", "M": "TIMESTAMP"}


@dataclass
class _Column:
    """What a column has held so far."""

    name: str
    types: set[str] = field(default_factory=set)
    if_blank: str = "VARCHAR"
    least: int = 0  # of its whole numbers and decimals
    most: int = 0
    places: int = 0  # after the point

    def spell(self, cells: Any, from_text: bool) -> list[str]:
        self.if_blank = _ARRAY_TYPES.get(cells.dtype.kind, self.if_blank)
        if numbers := plain_numbers(cells):
            self._note(*((float, []) if cells.dtype.kind == "f" else (int, cells.tolist())))
            return numbers
        if from_text and (texts := only_texts(cells)):
            self.types.add("VARCHAR")
            return quoted_where_needed(texts, ",")
        values = values_of(cells, from_text)
        for kind in set(map(type, values)) - {type(None)}:
            self._note(kind, [value for value in values if type(value) is kind])
        return ["" if value is None else quoted(text_of(value)) for value in values]

    def _note(self, kind: type, values: list[Any]) -> None:
        if issubclass(kind, datetime):
            self.types.update(map(_timestamp_type, values))
        elif kind is Decimal and all(value.is_finite() for value in values):
            self.types.add("DECIMAL")
            self.places = max(self.places, *(-value.as_tuple().exponent for value in values))
        else:
            self.types.add(_TYPES.get(kind, "VARCHAR"))
        if kind in (int, Decimal) and "VARCHAR" not in self.types:
            self.least = min(self.least, int(min(values)))
            self.most = max(self.most, int(max(values)))

    @property
    def type(self) -> str:
        """One that holds every cell exactly, which for some mixtures only text does."""
        types, size = self.types, max(-self.least, self.most + 1)
        if types == {"BIGINT"} and size <= 2**63:
            return "BIGINT"
        if types == {"BIGINT"} and self.least >= 0 and size <= 2**64:
            return "UBIGINT"
        if types and types <= {"BIGINT", "DECIMAL"}:
            fits = size <= 10 ** (_DECIMAL_DIGITS - self.places) and self.places <= _DECIMAL_DIGITS
            return f"DECIMAL({_DECIMAL_DIGITS}, {self.places})" if fits else "VARCHAR"
        if types == {"BIGINT", "DOUBLE"} and size <= 2**53:
            return "DOUBLE"
        if types and types <= {"DATE", "TIMESTAMP", "TIMESTAMP_NS"}:
            return max(types, key=len)
        return "VARCHAR" if len(types) > 1 else next(iter(types), self.if_blank)


def _timestamp_type(moment: datetime) -> str:
    if getattr(moment, "nanosecond", 0):
        return "VARCHAR" if moment.tzinfo else "TIMESTAMP_NS"
    return "TIMESTAMPTZ" if moment.tzinfo else "TIMESTAMP"


def write_parquet(chunks: Iterable[Any], draft: Path, from_text: bool) -> None:
    columns: list[_Column] = []
    longest = 1 << 20
    with TemporaryDirectory(prefix=".partial-", dir=draft.parent) as scratch:
        with (waiting := Path(scratch, "rows.csv").absolute()).open("wb") as file:
            for chunk in chunks:
                columns = columns or [_Column(str(name)) for name in chunk]
                pairs = zip(columns, chunk.items(), strict=True)
                texts = [column.spell(cells, from_text) for column, (_, cells) in pairs]
                rows = list(map(",".join, zip(*texts, strict=True)))
                longest = max(longest, max(map(len, rows), default=0))
                file.write("\n".join([*rows, ""]).encode(errors="backslashreplace"))
        settings: dict[str, Any] = {
            "threads": 1,
            "temp_directory": scratch,
            "autoinstall_known_extensions": False,
        }
        try:
            with duckdb.connect(config=settings) as engine:
                hide_progress(engine)
                engine.execute(
                    _copy(columns, line_bytes=6 * longest),
                    {"rows": glob.escape(str(waiting)), "draft": str(draft.absolute())},
                )
        except duckdb.IOException as error:
            raise OSError(str(error)) from None


def _copy(columns: list[_Column], line_bytes: int) -> str:
    names = ", ".join(f"c{n} AS {quoted(each.name)}" for n, each in enumerate(columns))
    types = ", ".join(f"c{n}: '{each.type}'" for n, each in enumerate(columns))
    group_rows = min(max(_GROUP_CELLS // len(columns), 2048), 122_880)
    return rf"""
        COPY (
            SELECT {names} FROM read_csv(
                $rows, columns = {{{types}}}, auto_detect = false, header = false, delim = ',',
                quote = '"', escape = '"', new_line = '\n', allow_quoted_nulls = false,
                hive_partitioning = false, parallel = false,
                max_line_size = {line_bytes}, buffer_size = {4 * line_bytes}
            )
        ) TO $draft (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE {group_rows})"""
