"""A user's file or folder as a stream of pieces to predict."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.console import say
from ..core.errors import FourfoldError, listing
from ..data.encoder import Encoder
from ..data.names import find_columns, name_key
from ..data.rows import in_its_file
from ..features.feature import Feature
from ..files.cells import CellError
from ..files.numbers import conventions_shown, read_number
from ..files.sources import Source, encoding_of, is_lone_file, list_sources
from ..files.tables import FORMATS, is_table, read_sources, read_text_file, table_sources
from ..files.tables.delimited import BLOCK_CHARACTERS, open_lines, read_delimited
from ..files.tables.rows import Reader, to_frame
from ..files.tables.workbook import read_workbook

_FILES_IN_A_PIECE = 256


@dataclass(frozen=True)
class Piece:
    shown: pd.DataFrame  # what the output repeats of each row
    data: Any  # the same rows, for the encoder
    done: float  # the share of the whole input that lies before this piece's end
    is_of_files: bool = False  # whether each row is a file, which `shown` has as `path`

    def split(self, size: int, begun: float) -> Iterator[Piece]:
        count = len(self.shown) or 1
        data = self.data.iloc if isinstance(self.data, pd.DataFrame) else self.data
        for start in range(0, count, size):
            rows = slice(start, min(start + size, count))
            done = begun + (self.done - begun) * rows.stop / count
            yield replace(self, shown=self.shown.iloc[rows], data=data[rows], done=done)


def path_in(data: str | os.PathLike[str], features: list[Feature]) -> Path | None:
    """The file or folder of rows that `data` names, or None if it is a cell of the only column."""
    [feature, *others] = features
    path, is_string = Path(data), isinstance(data, str)
    if others or not (is_string or feature.names_files):
        return path
    if feature.names_files and data and os.path.isdir(path):  # noqa: PTH112 (any string is safe)
        return path
    holds_rows = Source(path.name, path).suffix in (*FORMATS, ".zip", ".npz")
    return path if holds_rows and ".txt" not in feature.file_suffixes else None


def check_source(source: Path) -> None:
    if not os.path.exists(source):  # noqa: PTH110 (`Path.exists` raises on too long a name)
        raise FourfoldError(f"There is no file or folder '{source}'.")


def is_text(source: Path) -> bool:
    """Whether its tables are text files, in which a blank and a number are text too."""
    formats = [FORMATS.get(each.suffix, read_delimited) for each in table_sources(source)]
    return set(formats) == {read_delimited}


def read_pieces(
    source: Path, encoder: Encoder, most_rows: int = _FILES_IN_A_PIECE, *, confined: bool = False
) -> Iterator[Piece]:
    """With `confined`, a table may name no file outside `source`."""
    check_source(source)
    if any(feature.names_files for feature in encoder.features):
        most_rows = min(most_rows, _FILES_IN_A_PIECE)
    begun = 0.0
    for piece in _pieces(source, encoder, confined):
        yield from piece.split(most_rows, begun) if len(piece.shown) > most_rows else [piece]
        begun = piece.done


def loose_suffixes(encoder: Encoder) -> frozenset[str]:
    """Of the files that are a row each. A .txt file isn't, if training read such a table."""
    [feature, *others] = encoder.features
    is_loose = not others and (feature.names_files or encoder.form.separator is None)
    return feature.file_suffixes if is_loose else frozenset()


def _pieces(source: Path, encoder: Encoder, confined: bool) -> Iterator[Piece]:
    if source.suffix.lower() == ".npz":
        return _array_pieces(source)
    [feature, *others] = encoder.features
    if not others and feature.names_files and not (is_lone_file(source) and is_table(source)):
        from ..files.images import list_images

        images = list_images(source)
        shown = pd.DataFrame({"path": [image.name for image in images]}, dtype=object)
        return iter([Piece(shown, images, 1, is_of_files=True)])
    tables = table_sources(source)
    texts = [each for each in list_sources(source) if each.suffix == ".txt"]
    if not others and texts and ".txt" in feature.file_suffixes:
        form = encoder.form
        if len(texts) > len(tables) or (tables == texts and form.file_per_text):
            return _text_file_pieces(texts, feature.name)
        if tables == texts and not form.column_names and not _has_header(texts[0], feature.name):
            return _line_pieces(texts[0], feature.name)
    if not tables:
        raise FourfoldError(f"'{source}' holds no table files. They end in {listing(FORMATS, 20)}.")
    return _table_pieces(source, tables, encoder, confined)


def _table_pieces(
    source: Path, tables: list[Source], encoder: Encoder, confined: bool
) -> Iterator[Piece]:
    features, targets = encoder.features, [target.name for target in encoder.targets]
    wanted = [name for feature in features for name in (feature.name, *feature.aliases)]
    reader = Reader(wanted, trained_on=encoder.form, targets=targets, as_written=True)
    marks: dict[int, str | None] = {}
    for index, chunk in read_sources(tables, reader):
        if FORMATS.get(tables[index].suffix) is read_workbook:  # whose blanks are empty texts
            chunk = chunk.where(chunk != "", None)
        chunk.attrs = {"file": tables[index].name, "unit": reader.unit}
        try:
            places = find_columns(features, chunk.columns)  # the encoder names any that are missing
        except CellError as error:
            raise in_its_file(error, chunk) from None
        if index not in marks:
            marks[index] = _decimal_mark(chunk, features, places)
        chunk.attrs["decimal"] = marks[index]
        data = chunk.copy(deep=False)
        for feature in [f for f in features if f.names_files and f.name in places]:
            from ..files.images import locate_images

            name = chunk.columns[places[feature.name]]
            data[name] = files = locate_images(source, chunk[name].tolist())
            if confined and any(file and not file.archive for file in files):
                raise FourfoldError("Put the table and the files that it names in one .zip.")
        yield Piece(chunk, data, min(1.0, (index + reader.progress) / len(tables)))
    for note in reader.notes:
        say(note)


def _decimal_mark(
    chunk: pd.DataFrame, features: list[Feature], places: dict[str, int]
) -> str | None:
    """The mark that a file's numbers prove it to have. One column may settle it for the others."""
    proven = set()
    for feature in [f for f in features if f.column.type == "number" and f.name in places][:50]:
        cells = chunk.iloc[:200, places[feature.name]].tolist()
        proven |= conventions_shown(map(read_number, cells))
    return ".,"[proven.pop()] if len(proven) == 1 else None


def _has_header(source: Source, column: str) -> bool:
    with open_lines(source, encoding_of(source.telling_bytes()) or "utf-8") as (lines, _):
        return name_key(column) in map(name_key, re.split('[,;\t|"]', lines.block(0)))


def _line_pieces(source: Source, column: str) -> Iterator[Piece]:
    """A plain text file with a text on each line."""
    with open_lines(source, encoding_of(source.telling_bytes()) or "utf-8") as (lines, stored):
        while texts := lines.block(BLOCK_CHARACTERS).split("\n")[:-1]:
            numbers = range(lines.count - len(texts) + 1, lines.count + 1)
            chunk = to_frame([(text,) for text in texts], [column], numbers)
            yield Piece(chunk, texts, stored.tell() / source.size)


def _text_file_pieces(sources: list[Source], column: str) -> Iterator[Piece]:
    for start in range(0, len(sources), _FILES_IN_A_PIECE):
        rows = [(s.name, read_text_file(s)) for s in sources[start : start + _FILES_IN_A_PIECE]]
        chunk = to_frame(rows, ["path", column], range(start + 1, start + len(rows) + 1))
        done = (start + len(rows)) / len(sources)
        yield Piece(chunk, [text for _, text in rows], done, is_of_files=True)


def _array_pieces(source: Path) -> Iterator[Piece]:
    from ..files.npz import NpzImages

    archive = NpzImages(source)
    sizes = {key: shape[0] for key, shape in archive.shapes.items()}
    total, start = sum(sizes.values()) or 1, 0
    places = ((key, row) for key, size in sizes.items() for row in range(size))
    for arrays in archive.chunks():
        rows = [next(places) for _ in range(len(arrays))]
        index = pd.RangeIndex(start + 1, (start := start + len(arrays)) + 1)
        yield Piece(pd.DataFrame(rows, index, pd.Index(["array", "index"])), arrays, start / total)
