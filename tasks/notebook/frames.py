"""From a DataFrame to the files that `ingest` reads."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fourfold.core.arrays import blocks
from fourfold.core.errors import FourfoldError, listing
from fourfold.files.cells import find_name
from fourfold.files.frames import cells_of
from fourfold.files.places import Places
from fourfold.files.shelf import Shelf
from fourfold.files.sources import IMAGE_SUFFIXES
from fourfold.files.tables.rows import distinct_names
from fourfold.files.tables.whole import Table
from fourfold.files.writers import write_chunks

_CHUNK_CELLS = 1_000_000
_SAMPLE_CELLS = 20


def as_frame(rows: Any, wanted: list[str]) -> pd.DataFrame:
    """With texts for names, and with the levels of the index that are `wanted` as columns."""
    if isinstance(rows, pd.DataFrame):
        frame = rows
    elif hasattr(rows, "to_pydict"):  # Arrow
        frame = pd.DataFrame(rows.to_pydict())
    elif hasattr(rows, "to_dicts"):  # Polars, whose `to_pandas` needs Arrow
        frame = pd.DataFrame(rows.to_dicts())
    elif isinstance(rows, Mapping) or (
        isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows)
    ):
        try:
            frame = pd.DataFrame(rows)
        except ValueError:
            raise FourfoldError("Give each column a list with a value for each row.") from None
    else:
        raise FourfoldError(
            f"The rows are of type {type(rows).__name__}, but must be a DataFrame, records, a "
            "dict of columns or a path. For arrays, use fourfold.Classifier or fourfold.Regressor."
        )
    names = distinct_names(frame.columns)
    levels = [
        level
        for level in frame.index.names
        if isinstance(level, str) and find_name(level, wanted) and not find_name(level, names)
    ]
    frame = frame.set_axis(names, axis=1).reset_index(levels)
    if frame.empty:
        raise FourfoldError("The frame is empty, so there is nothing to learn from.")
    folded = frame.columns.str.casefold()
    if len(twins := frame.columns[folded.duplicated(keep=False)]):
        raise FourfoldError(f"The columns {listing(twins)} differ in case alone. Rename one.")
    return frame


def coded_columns(frame: pd.DataFrame) -> list[str]:
    """Categories that are numbers, which a file would show as amounts."""
    return [
        str(name)
        for name, kind in frame.dtypes.items()
        if isinstance(kind, pd.CategoricalDtype) and kind.categories.dtype.kind in "iuf"
    ]


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    parts = blocks(len(frame), max(_CHUNK_CELLS // frame.shape[1], 1))
    write_chunks(({n: _storable(c) for n, c in frame.iloc[part].items()} for part in parts), path)


def table_of(frame: pd.DataFrame) -> Table:
    """What reading that file would give, for rows that needn't be kept."""
    places = Places(["The rows"], np.zeros(len(frame), np.uint8), np.arange(len(frame)) + 1, "row")
    table = Table(places, Shelf())
    for name, cells in frame.items():
        table.put(str(name), cells_of(_storable(cells).rename(name)))
    return table


def _storable(cells: pd.Series) -> pd.Series:
    if cells.dtype == np.float32:  # as `predict` widens it, and not by its shortest digits
        return cells.astype(np.float64)
    if cells.dtype != object or pd.api.types.infer_dtype(cells) == "string":
        return cells
    return pd.Series([_plain(cells.name, cell) for cell in cells], dtype=object)


def _plain(name: Any, cell: Any) -> Any:
    if isinstance(cell, bytes) or hasattr(cell, "getpixel") or getattr(cell, "ndim", 0) > 1:
        raise FourfoldError(
            f"The column {name!r} holds bytes or pictures. Save each image as a file, and give "
            "the paths. Or leave the column out of the frame."
        )
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    if isinstance(cell, list | tuple):
        return [each.item() if isinstance(each, np.generic) else each for each in cell]
    return cell.item() if isinstance(cell, np.number | np.bool_) else cell


def image_files(frame: pd.DataFrame, stated: list[str]) -> dict[Path, Path]:
    """The files that cells name from the working folder, by their path in a folder of their own."""
    files = set()
    for name, cells in frame.items():
        if cells.dtype.kind != "O":
            continue
        sample = [Path(str(cell)).suffix.lower() for cell in cells.dropna().iloc[:_SAMPLE_CELLS]]
        are_images = 2 * sum(suffix in IMAGE_SUFFIXES for suffix in sample) > len(sample)
        if are_images or find_name(str(name), stated):
            files.update(_existing(cells))
    top = os.path.commonpath([file.parent for file in files]) if files else ""
    return {file.relative_to(top): file for file in sorted(files)}


def _existing(cells: pd.Series) -> Iterator[Path]:
    paths = (os.path.abspath(str(cell).strip()) for cell in cells.dropna())  # noqa: PTH100
    return (Path(path) for path in paths if os.path.isfile(path))  # noqa: PTH113
