"""Writing a table chunk by chunk, in the format that the file's name asks for."""

import gzip
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from ..core.disk import replacing
from ..core.errors import FourfoldError, listing
from .spelling import in_csv, in_json, json_of

# A chunk is a DataFrame or a dict of arrays. There is at least one, and all have the same columns.
Chunks = Iterable[Any]


def write_chunks(chunks: Chunks, target: Path, *, from_text: bool = False) -> None:
    """`target` appears only once it is whole.

    `from_text` says that the cells are a text file's, which has no other way to hold a blank or a
    number than as text.
    """
    write = _writer_for(target)
    try:
        with replacing(target) as draft:
            write(chunks, draft, from_text)
    except OSError as error:
        file = error.filename
        if file and ".partial-" not in str(file) and not target.is_relative_to(file):
            raise  # the chunks' own source is at fault
        raise FourfoldError(
            f"Can't write {target}: {error.strerror or error}. "
            "Choose another place, or make room there."
        ) from None


def _encoded(text: str) -> bytes:
    """Half a surrogate pair, which only JSON can bring, is written as JSON escapes it."""
    return text.encode(errors="backslashreplace")


def _write_delimited(
    chunks: Chunks, draft: Path, _: bool, *, separator: str = ",", packed: bool = False
) -> None:
    with draft.open("wb") as file:
        for number, chunk in enumerate(chunks):
            columns = [in_csv(cells, separator) for _, cells in chunk.items()]
            rows: list[Any] = []
            if number == 0:  # the names are the user's text too
                rows.append(separator.join(in_csv(np.array(list(chunk), object), separator)))
            rows += map(separator.join, zip(*columns, strict=True))
            content = _encoded("\n".join([*rows, ""]))
            # Gzip files end to end are a gzip file too.
            file.write(gzip.compress(content, 6, mtime=0) if packed else content)


def _json_rows(chunks: Chunks, from_text: bool) -> Iterator[list[str]]:
    for chunk in chunks:
        pieces: list[Iterable[str]] = []
        before = "{"
        for name, cells in chunk.items():
            texts, quote = in_json(cells, from_text)
            pieces += [repeat(f"{before}{json_of(str(name))}:{quote}"), texts]
            before = f"{quote},"
        yield list(map("".join, zip(*pieces, repeat(before[:-1] + "}"), strict=False)))


def _write_json_lines(chunks: Chunks, draft: Path, from_text: bool) -> None:
    with draft.open("wb") as file:
        for rows in _json_rows(chunks, from_text):
            file.write(_encoded("\n".join([*rows, ""])))


def _write_json(chunks: Chunks, draft: Path, from_text: bool) -> None:
    with draft.open("wb") as file:
        file.write(b"[")
        for number, rows in enumerate(filter(None, _json_rows(chunks, from_text))):
            file.write(_encoded((",\n" if number else "\n") + ",\n".join(rows)))
        file.write(b"\n]\n")


def _write_parquet(chunks: Chunks, draft: Path, from_text: bool) -> None:
    from .parquet_writer import write_parquet

    write_parquet(chunks, draft, from_text)


def _write_workbook(chunks: Chunks, draft: Path, from_text: bool) -> None:
    from .workbook_writer import write_workbook

    write_workbook(chunks, draft, from_text)


_WRITERS: dict[str, Callable[[Chunks, Path, bool], None]] = {
    ".csv": _write_delimited,
    ".csv.gz": partial(_write_delimited, packed=True),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_json_lines,
    ".json": _write_json,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}


def _writer_for(target: Path) -> Callable[[Chunks, Path, bool], None]:
    for ending, write in _WRITERS.items():
        if target.name.lower().endswith(ending):
            return write
    raise FourfoldError(
        f"The name '{target.name}' doesn't say which format to write. "
        f"End it with one of {listing(_WRITERS)}."
    )
