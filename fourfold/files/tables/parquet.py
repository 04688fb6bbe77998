"""Parquet, through DuckDB, which is less than half the size of PyArrow."""

import glob
from collections.abc import Iterator
from urllib.parse import unquote

import pandas as pd

from ...core.errors import FourfoldError
from .. import limits
from ..sources import Source
from .rows import CHUNK_CELLS, Reader, distinct_names

_VECTOR_ROWS = 2048
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_NESTED = ("STRUCT", "MAP", "UNION", "UUID", "BLOB", "INTERVAL")


def read_parquet(source: Source, reader: Reader) -> Iterator[pd.DataFrame]:
    import duckdb

    reader.unit = "row"
    table = "read_parquet($path, hive_partitioning = false)"
    # A partitioned data set keeps some columns in its folders' names, as in year=2024.
    partition = dict(unquote(name).split("=", 1) for name in source.folders if "=" in name)
    try:
        with source.on_disk() as path, duckdb.connect(config=dict(_OFFLINE)) as database:
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            file = {"path": glob.escape(str(path.absolute()))}
            described = database.execute(f"DESCRIBE FROM {table}", file).fetchall()
            limits.check(len(described), limits.COLUMNS, source.name, "columns", "Keep fewer.")
            [(count,)] = database.execute(f"SELECT count(*) FROM {table}", file).fetchall()
            kept = {
                name: f"#{position}::VARCHAR" if _is_nested(kind) else f"#{position}"
                for position, (name, kind, *_) in enumerate(described, 1)
                if not name.startswith("__index_level_")  # pandas' row labels
            }
            result = database.execute(f"SELECT {', '.join(kept.values())} FROM {table}", file)
            done = 0
            while True:
                frame = result.fetch_df_chunk(max(1, CHUNK_CELLS // 8 // _VECTOR_ROWS // len(kept)))
                if done and frame.empty:
                    return
                frame.columns = pd.Index(distinct_names(kept))
                frame.index = pd.RangeIndex(done + 1, done + len(frame) + 1)
                done += len(frame)
                reader.progress = done / max(count, 1)
                yield frame.assign(**{k: v for k, v in partition.items() if k not in kept})
                if not done:
                    return
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise FourfoldError(f"{source.name} can't be read as Parquet. {reason}") from None


def _is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(_NESTED)
