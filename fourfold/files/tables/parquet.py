"""Parquet, through DuckDB."""

import glob
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import pandas as pd

from ...core.errors import FourfoldError
from .. import limits
from ..sources import Source
from .rows import CHUNK_CELLS, Reader, distinct_names

_VECTOR_ROWS = 2048
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
# DuckDB would hand a decimal to pandas as a float.
_AS_TEXT = ("list", "array", "map", "union", "uuid", "interval", "decimal")
_SPELLINGS = {
    **dict.fromkeys(_AS_TEXT, "{0}::VARCHAR"),
    "blob": "coalesce(try(decode({0})), {0}::VARCHAR)",  # Impala and old Hive store texts so
}


def hide_progress(database: Any) -> None:
    """In Jupyter without its widgets, the bar is off, and DuckDB refuses even to turn it off."""
    if database.execute("SELECT current_setting('enable_progress_bar')").fetchone()[0]:
        database.execute("SET enable_progress_bar = false")


def read_parquet(source: Source, reader: Reader) -> Iterator[pd.DataFrame]:
    import duckdb

    reader.unit = "row"
    table = "read_parquet($path, hive_partitioning = false)"
    try:
        with source.on_disk() as path, duckdb.connect(config=dict(OFFLINE)) as database:
            database.execute("SET TimeZone = 'UTC'")
            hide_progress(database)
            file = {"path": glob.escape(str(path.absolute()))}
            described = database.execute(f"FROM {table} LIMIT 0", file).description
            columns = [
                column
                for position, (name, kind, *_) in enumerate(described, 1)
                if not name.startswith("__index_level_")  # pandas' row labels
                for column in _flattened(name, f"#{position}", kind)
            ]
            limits.check(len(columns), limits.COLUMNS, source.name, "columns", "Keep fewer.")
            [(count,)] = database.execute(f"SELECT count(*) FROM {table}", file).fetchall()
            names = distinct_names(name for name, _, _ in columns)
            kept = [_SPELLINGS.get(kind, "{0}").format(cell) for _, cell, kind in columns]
            result = database.execute(f"SELECT {', '.join(kept)} FROM {table}", file)
            done = 0
            while True:
                frame = result.fetch_df_chunk(max(1, CHUNK_CELLS // 8 // _VECTOR_ROWS // len(kept)))
                if done and frame.empty:
                    return
                frame.columns = pd.Index(names)
                for name, (_, _, kind) in zip(names, columns, strict=True):
                    if kind == "decimal":
                        texts = frame[name].to_numpy(object, na_value=None)
                        frame[name] = pd.Series([t and Decimal(t) for t in texts], dtype=object)
                    elif kind == "date" and reader.as_written:  # pandas holds it as a midnight
                        frame[name] = frame[name].to_numpy().astype("datetime64[D]").astype(object)
                frame.index = pd.RangeIndex(done + 1, done + len(frame) + 1)
                done += len(frame)
                reader.progress = done / max(count, 1)
                yield frame
                if not done:
                    return
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise FourfoldError(f"{source.name} can't be read as Parquet. {reason}") from None


def _flattened(name: str, cell: str, kind: Any) -> Iterator[tuple[str, str, str]]:
    """The name, SQL and type of a column, or of each field in it, named as in JSON."""
    if kind.id != "struct":
        yield name, cell, kind.id
        return
    for field, inner in kind.children:
        quoted = field.replace("'", "''")
        yield from _flattened(f"{name}.{field}", f"struct_extract({cell}, '{quoted}')", inner)
