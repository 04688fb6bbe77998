"""Table files of every format, as a stream of frames whose index is the line in the file."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from ...console import say
from ...errors import FourfoldError, listing
from .. import limits
from ..cells import find_name, fold
from ..numbers import conventions_shown, read_number
from ..schema import Schema
from ..sources import Source, check_size, encoding_of, list_sources
from .delimited import BLOCK_CHARACTERS, open_lines, read_delimited
from .json_rows import read_json_rows
from .parquet import read_parquet
from .rows import Reader, to_frame, without_total
from .workbook import read_workbook

FORMATS: dict[str, Callable[[Source, Reader], Iterator[pd.DataFrame]]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".data", ".dat"), read_delimited),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_rows),
}
_TEXTS_IN_A_CHUNK = 1000


def is_table(path: Path) -> bool:
    """Whether `path` is a table file, or a folder or archive of them."""
    return any(source.suffix in (*FORMATS, ".txt") for source in list_sources(path))


def table_sources(path: Path) -> list[Source]:
    """The table files at `path`. A single file is one, whatever its extension."""
    sources = list_sources(path)
    if len(sources) == 1:
        return sources
    tables = [source for source in sources if source.suffix in FORMATS]
    # Beside other tables, a .json file is nearly always their description.
    return [source for source in tables if source.suffix != ".json"] or tables


def read_source(source: Source, reader: Reader) -> Iterator[pd.DataFrame]:
    with source.open():  # which explains a file that can't be opened
        check_size(source.size, source)
    read = FORMATS.get(source.suffix, read_delimited)
    chunks = read(source, reader)
    if read in (read_delimited, read_workbook):
        return without_total(chunks, reader, source.name)
    return chunks


def read_sources(sources: list[Source], reader: Reader) -> Iterator[tuple[int, pd.DataFrame]]:
    """The chunks of several files, with each one's index, under the first file's column names."""
    names: list[str] = []
    for index, source in enumerate(sources):
        reader.unit, reader.progress = "line", 0.0
        for chunk in read_source(source, reader):
            own = chunk.columns.tolist()
            names = names or own
            if own != names:
                order = [find_name(name, own) for name in names]
                if None in order or len(own) != len(names):
                    odd = {fold(name) for name in own} ^ {fold(name) for name in names}
                    raise FourfoldError(
                        f"{source.name} and {sources[0].name} differ in the column(s) "
                        f"{listing(sorted(odd))}. Name one file, or a folder of files with the "
                        "same columns."
                    )
                chunk = chunk.loc[:, order].set_axis(names, axis=1)
            yield index, chunk


def read_text_file(source: Source) -> str:
    content = source.read(4 * limits.TEXT_CHARACTERS)
    return content.decode(encoding_of(content) or "utf-8", errors="replace")


def read_table_chunks(path: Path, schema: Schema) -> Iterator[pd.DataFrame]:
    """Stream the rows to predict, with every column as the user wrote it."""
    wanted = [schema.image_column] if schema.image_column else [c.name for c in schema.columns]
    sources = table_sources(path)
    texts = [source for source in list_sources(path) if source.suffix == ".txt"]
    if schema.kind == "text" and len(wanted) == 1 and texts:
        if len(texts) > len(sources) or (sources == texts and schema.form.file_per_text):
            yield from _text_file_chunks(texts, wanted[0])
            return
        if (
            sources == texts
            and not schema.form.column_names
            and not _has_header(texts[0], wanted[0])
        ):
            yield from _line_chunks(texts[0], wanted[0])
            return
    if not sources:
        raise FourfoldError(f"'{path}' holds no table files. They end in {listing(FORMATS, 20)}.")
    reader = Reader(wanted, trained_on=schema.form, target=schema.target, as_written=True)
    marks: dict[int, str | None] = {}
    for index, chunk in read_sources(sources, reader):
        if index not in marks:
            marks[index] = _decimal_mark(chunk, schema)
        chunk.attrs = {
            "file": sources[index].name,
            "unit": reader.unit,
            "decimal": marks[index],
            "progress": min(1.0, (index + reader.progress) / len(sources)),
        }
        yield chunk
    for note in reader.notes:
        say(note)


def _decimal_mark(chunk: pd.DataFrame, schema: Schema) -> str | None:
    """The mark that a file's numbers prove it to have. One column may settle it for the others."""
    names = chunk.columns.tolist()
    proven: set[bool] = set()
    for column in [column for column in schema.columns if column.type == "number"][:50]:
        if (name := find_name(column.name, names)) is not None:
            proven |= conventions_shown(map(read_number, chunk[name].iloc[:200].tolist()))
    return ".,"[proven.pop()] if len(proven) == 1 else None


def _has_header(source: Source, column: str) -> bool:
    with open_lines(source, encoding_of(source.telling_bytes()) or "utf-8") as (lines, _):
        return fold(column) in map(fold, re.split('[,;\t|"]', lines.block(0)))


def _line_chunks(source: Source, column: str) -> Iterator[pd.DataFrame]:
    """A plain text file with a text on each line."""
    with open_lines(source, encoding_of(source.telling_bytes()) or "utf-8") as (lines, stored):
        while texts := lines.block(BLOCK_CHARACTERS).split("\n")[:-1]:
            numbers = range(lines.count - len(texts) + 1, lines.count + 1)
            chunk = to_frame([(text,) for text in texts], [column], numbers)
            chunk.attrs = {"progress": stored.tell() / source.size}
            yield chunk


def _text_file_chunks(sources: list[Source], column: str) -> Iterator[pd.DataFrame]:
    for start in range(0, len(sources), _TEXTS_IN_A_CHUNK):
        part = sources[start : start + _TEXTS_IN_A_CHUNK]
        rows = [(source.name, read_text_file(source)) for source in part]
        chunk = to_frame(rows, ["path", column], range(start + 1, start + len(part) + 1))
        chunk.attrs = {"progress": (start + len(part)) / len(sources)}
        yield chunk
