"""Writing predictions chunk by chunk, in the format that the file's name asks for."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pandas as pd

from ..core.disk import replacing
from ..core.errors import FourfoldError, listing

Chunks = Iterable[pd.DataFrame]

_SHEET_ROWS = 1_048_575
_SHEET_CELL_CHARACTERS = 32_767
_DTYPES = {
    "integer": "Int64",
    "floating": "Float64",
    "mixed-integer-float": "Float64",
    "boolean": "boolean",
}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)

# A spreadsheet runs a cell that starts with a sign, unless it is only a number. A leading
# apostrophe makes it text. The first test is the cheap one, and spares most cells the others.
_STAYING_TEXT = r"""
    CASE WHEN {cell} >= '0' AND {cell} < '=' OR {cell} >= 'A' AND {cell} < chr(65291) THEN {cell}
         WHEN NOT regexp_matches({cell}, '^\s*[=+\-@\x{{FF0B}}\x{{FF0D}}\x{{FF1D}}\x{{FF20}}]')
           OR regexp_full_match({cell}, ' *[+-][0-9.,%\p{{Sc}}\p{{Zs}}]*([eE][+-]?[0-9]+)?')
         THEN nullif({cell}, '') ELSE '''' || {cell} END"""


def write_chunks(chunks: Chunks, target: Path) -> None:
    """Write the chunks, of which there is at least one. `target` appears only once it is whole."""
    write = _writer_for(target)
    try:
        with (
            replacing(target) as draft,
            TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch,
            duckdb.connect(config=_engine_settings(scratch)) as engine,
        ):
            engine.execute("SET enable_progress_bar = false")
            write(_Parts(engine, Path(scratch)), chunks, draft)
    except (OSError, duckdb.IOException) as error:
        file = getattr(error, "filename", None)
        if file and ".partial-" not in str(file) and not target.is_relative_to(file):
            raise  # the chunks' own source is at fault
        reason = getattr(error, "strerror", None) or error
        raise FourfoldError(
            f"Can't write {target}: {reason}. Choose another place, or make room there."
        ) from None


def _engine_settings(scratch: str) -> dict[str, Any]:
    return {"threads": 1, "temp_directory": scratch, "autoinstall_known_extensions": False}


class _Parts:
    """Turns chunks into small files of some format."""

    def __init__(self, engine: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self.engine = engine
        self.folder = folder

    def write(
        self, chunk: pd.DataFrame, options: str, *, name: str = "part", guarded: bool = False
    ) -> Path:
        cells = []
        chunk = chunk if guarded else _typed(chunk)
        for place, (title, dtype) in enumerate(chunk.dtypes.items()):
            cell = f"c{place}"
            if dtype.kind == "O":
                cell = (_STAYING_TEXT if guarded else "nullif({cell}, '')").format(
                    cell=f"{cell}::VARCHAR"
                )
            alias = (str(title) or f"column_{place + 1}").replace('"', '""')
            cells.append(cell if guarded else f'{cell} AS "{alias}"')
        places = [f"c{place}" for place in range(len(cells))]
        self.engine.register("chunk", chunk.set_axis(places, axis=1))
        part = self.folder / name
        self.engine.execute(
            f"COPY (SELECT {', '.join(cells)} FROM chunk) TO ? ({options})", [str(part)]
        )
        return part


def _typed(chunk: pd.DataFrame) -> pd.DataFrame:
    """Numbers and truths from JSON or a workbook come as objects, and must not turn into text."""
    typed = chunk.copy(deep=False)
    for name, cells in chunk.items():
        if cells.dtype == object and (dtype := _DTYPES.get(pd.api.types.infer_dtype(cells))):
            with suppress(OverflowError, TypeError):  # too long a number stays text
                typed[name] = cells.astype(dtype)
    return typed


def _write_delimited(
    parts: _Parts, chunks: Chunks, draft: Path, *, separator: str = ",", compression: str = "none"
) -> None:
    options = f"FORMAT csv, HEADER false, DELIMITER '{separator}', COMPRESSION '{compression}'"
    with draft.open("wb") as file:
        for chunk in _after_header(chunks):
            # Gzip files end to end are a gzip file too.
            file.write(parts.write(chunk, options, guarded=True).read_bytes())


def _after_header(chunks: Chunks) -> Iterator[pd.DataFrame]:
    """The column names as a row of their own: they are the user's text too."""
    for number, chunk in enumerate(chunks):
        if number == 0:
            yield pd.DataFrame([list(map(str, chunk.columns))], dtype=object)
        yield chunk


def _write_json_lines(parts: _Parts, chunks: Chunks, draft: Path) -> None:
    with draft.open("wb") as file:
        for chunk in chunks:
            file.write(parts.write(chunk, "FORMAT json").read_bytes())


def _write_json(parts: _Parts, chunks: Chunks, draft: Path) -> None:
    with draft.open("wb") as file:
        file.write(b"[")
        comma = b"\n"
        for chunk in chunks:
            if lines := parts.write(chunk, "FORMAT json").read_bytes().splitlines():
                file.write(comma + b",\n".join(lines))
                comma = b",\n"
        file.write(b"\n]\n")


def _write_parquet(parts: _Parts, chunks: Chunks, draft: Path) -> None:
    files = [
        glob.escape(str(parts.write(chunk, "FORMAT parquet", name=f"{number}.parquet")))
        for number, chunk in enumerate(chunks)
    ]
    whole = parts.engine.read_parquet(files, union_by_name=True, hive_partitioning=False)
    whole.write_parquet(str(draft.absolute()), compression="zstd")


def _write_workbook(_: _Parts, chunks: Chunks, draft: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("predictions")

    def as_cell(value: Any) -> Any:
        if isinstance(value, int | float | None):
            return value
        text = ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", str(value))
        if _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        if len(text) > _SHEET_CELL_CHARACTERS:
            raise _too_big_for_a_sheet(f"{_SHEET_CELL_CHARACTERS:,} characters in a cell")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # never a formula
        return cell

    rows = -1
    try:
        for chunk in _after_header(chunks):
            if (rows := rows + len(chunk)) > _SHEET_ROWS:
                raise _too_big_for_a_sheet(f"{_SHEET_ROWS:,} rows")
            for row in chunk.to_numpy(object, na_value=None).tolist():
                sheet.append([as_cell(value) for value in row])
    finally:
        sheet.close()
    workbook.save(draft)


def _too_big_for_a_sheet(limit: str) -> FourfoldError:
    return FourfoldError(f"A workbook holds at most {limit}. Write a .csv or .parquet file.")


_WRITERS: dict[str, Callable[[_Parts, Chunks, Path], None]] = {
    ".csv": _write_delimited,
    ".csv.gz": partial(_write_delimited, compression="gzip"),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_json_lines,
    ".json": _write_json,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}


def _writer_for(target: Path) -> Callable[[_Parts, Chunks, Path], None]:
    for ending, write in _WRITERS.items():
        if target.name.lower().endswith(ending):
            return write
    raise FourfoldError(
        f"The name '{target.name}' doesn't say which format to write. "
        f"End it with one of {listing(_WRITERS)}."
    )
