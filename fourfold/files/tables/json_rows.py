"""JSON Lines, and JSON files that hold a list of objects."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from ...core.errors import FourfoldError
from .. import limits
from ..cells import flatten
from ..sources import Source
from .delimited import BLOCK_CHARACTERS, open_lines, text_encoding, undecodable
from .rows import CHUNK_CELLS, Reader, distinct_names, to_frame


def read_json_rows(source: Source, reader: Reader) -> Iterator[pd.DataFrame]:
    # Writers leave out the fields that a row lacks, so only the whole file shows the columns.
    keys: dict[str, None] = {}
    count = 0
    encoding = text_encoding(source, reader)
    for _, record in _records(source, encoding, reader):
        keys.update(dict.fromkeys(record))
        limits.check(len(keys), limits.COLUMNS, source.name, "columns", "Keep fewer of them.")
        count += 1
    if not keys:
        raise FourfoldError(f"{source.name} is empty.")
    records, done = _records(source, encoding, reader), 0
    while part := list(islice(records, max(1, CHUNK_CELLS // len(keys)))):
        done += len(part)
        reader.progress = done / count
        rows = [[_as_cell(record.get(key)) for key in keys] for _, record in part]
        yield to_frame(rows, distinct_names(keys), [number for number, _ in part])


def _as_cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value


def _records(source: Source, encoding: str, reader: Reader) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, value in _values(source, encoding, reader):
        if not isinstance(value, dict):
            raise FourfoldError(
                f"{source.name}, {reader.unit} {number}: a row must be an object, such as "
                '{"age": 42}.'
            )
        try:
            yield number, flatten(value)
        except FourfoldError as error:
            raise FourfoldError(f"{source.name}, {reader.unit} {number}: {error}") from None


def _values(source: Source, encoding: str, reader: Reader) -> Iterator[tuple[int, Any]]:
    with source.open() as content:
        start = content.read(1 << 12).decode(encoding, errors="replace").lstrip("\ufeff \t\r\n")
    first_line = start.partition("\n")[0].strip()
    if first_line.startswith("[") or first_line == "{":
        reader.unit = "row"
        yield from enumerate(_listed(source, encoding), 1)
        return
    with open_lines(source, encoding) as (lines, _):
        while block := lines.block(BLOCK_CHARACTERS).lstrip("\ufeff"):
            texts = block.split("\n")[:-1]
            for number, text in enumerate(texts, lines.count - len(texts) + 1):
                if text.strip():
                    yield number, _decode(text, source, number)


def _listed(source: Source, encoding: str) -> list[Any]:
    try:
        text = source.read().decode(encoding)
    except UnicodeError:
        raise undecodable(source, encoding) from None
    whole = _decode(text.lstrip("\ufeff"), source, 1)
    if isinstance(whole, list):
        return whole
    lists = [value for value in whole.values() if isinstance(value, list)]
    return lists[0] if len(lists) == 1 else [whole]


def _decode(text: str, source: Source, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line, problem = first_line + error.lineno - 1, error.msg
    except RecursionError, ValueError:
        line, problem = first_line, "It is nested too deeply, or has too long a number"
    raise FourfoldError(f"{source.name}, line {line}: this is not valid JSON. {problem}.")
