"""A user's file or folder as a stream of pieces to predict."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.columns import source_name
from ..data.schema import Schema
from ..data.sources import Source, is_lone_file
from ..data.tables import is_table, read_table_chunks

_IMAGES = 256


@dataclass(frozen=True)
class Piece:
    shown: pd.DataFrame
    """What the output repeats of each row."""
    data: Any
    """The same rows, for the encoder."""
    begun: float
    done: float
    """The shares of the whole input that lie before this piece's start and its end."""

    def split(self, size: int) -> Iterator["Piece"]:
        count = len(self.shown) or 1
        data = self.data.iloc if isinstance(self.data, pd.DataFrame) else self.data
        pace = (self.done - self.begun) / count
        for start in range(0, count, size):
            rows = slice(start, min(start + size, count))
            shares = self.begun + pace * start, self.begun + pace * rows.stop
            yield Piece(self.shown.iloc[rows], data[rows], *shares)


def read_pieces(source: Path, schema: Schema) -> Iterator[Piece]:
    if source.suffix.lower() == ".npz":
        return _array_pieces(source)
    if schema.kind != "image":
        return _table_pieces(source, schema)
    if names_images(source, schema):
        return _listed_image_pieces(source, schema)
    return _image_pieces(source)


def names_images(source: Path, schema: Schema) -> bool:
    """Whether `source` is a table of image paths."""
    return schema.kind == "image" and is_lone_file(source) and is_table(source)


def _table_pieces(source: Path, schema: Schema) -> Iterator[Piece]:
    done = 0.0
    for chunk in read_table_chunks(source, schema):
        begun, done = done, chunk.attrs["progress"]
        yield Piece(chunk, chunk, begun, done)


def _listed_image_pieces(source: Path, schema: Schema) -> Iterator[Piece]:
    from ..data.images import locate_images

    for piece in _table_pieces(source, schema):
        column = source_name(schema.image_column or "path", piece.shown.columns)
        images = locate_images(source, piece.shown[column].tolist())
        yield from Piece(piece.shown, images, piece.begun, piece.done).split(_IMAGES)


def _image_pieces(source: Path) -> Iterator[Piece]:
    from ..data.images import list_images

    images: list[Source] = list_images(source)
    shown = pd.DataFrame({"path": [image.name for image in images]}, dtype=object)
    return Piece(shown, images, 0, 1).split(_IMAGES)


def _array_pieces(source: Path) -> Iterator[Piece]:
    from ..data.arrays import NpzImages

    archive = NpzImages(source)
    sizes = {key: shape[0] for key, shape in archive.shapes.items()}
    total, start = sum(sizes.values()) or 1, 0
    places = ((key, row) for key, size in sizes.items() for row in range(size))
    for arrays in archive.chunks():
        rows = [next(places) for _ in range(len(arrays))]
        shown = pd.DataFrame(
            rows, pd.RangeIndex(start + 1, start + len(rows) + 1), pd.Index(["array", "index"])
        )
        yield Piece(shown, arrays, start / total, (start := start + len(arrays)) / total)
