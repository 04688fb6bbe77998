"""Table files of every format, as a stream of frames whose index is the line in the file."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from ...core.errors import FourfoldError, listing
from .. import limits
from ..cells import find_name, fold
from ..sources import Source, check_size, encoding_of, list_sources
from .delimited import read_delimited
from .json_rows import read_json_rows
from .parquet import read_parquet
from .parts import current_parts, partition_of
from .rows import Reader, without_total
from .workbook import read_workbook

FORMATS: dict[str, Callable[[Source, Reader], Iterator[pd.DataFrame]]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".data", ".dat"), read_delimited),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_rows),
}


def is_table(path: Path) -> bool:
    """Whether `path` is a table file, or a folder or archive of them."""
    return any(source.suffix in (*FORMATS, ".txt") for source in list_sources(path))


def table_sources(path: Path) -> list[Source]:
    """The table files at `path`. A single file is one, whatever its extension."""
    sources = list_sources(path)
    if len(sources) == 1:
        return sources
    tables = [source for source in current_parts(sources) if source.suffix in FORMATS]
    # Spark leaves an empty file for a part with no rows.
    tables = [each for each in tables if not re.search("(^|/)part-", each.name) or each.size]
    # Beside other tables, a .json file is nearly always their description.
    return [source for source in tables if source.suffix != ".json"] or tables


def read_source(source: Source, reader: Reader) -> Iterator[pd.DataFrame]:
    with source.open():  # which explains a file that can't be opened
        check_size(source.size, source)
    read = FORMATS.get(source.suffix, read_delimited)
    chunks = read(source, reader)
    if read in (read_delimited, read_workbook):
        chunks = without_total(chunks, reader, source.name)
    partition = partition_of(source)
    for chunk in chunks:
        for name, value in partition.items():
            if find_name(name, chunk.columns) is None:
                chunk[name] = pd.Series([value] * len(chunk), chunk.index, object)
        yield chunk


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
