"""From `data.path` to one table, whatever the files hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import blocks
from ..core.console import progress
from ..core.errors import FourfoldError, SettingError, listing, suggestion
from ..features.column import Conventions
from ..files import limits
from ..files.cells import Cells, Coded, find_name
from ..files.images import is_image
from ..files.npz import NpzImages
from ..files.places import FileForm, Places
from ..files.shelf import Columns, Shelf
from ..files.sources import IMAGE_SUFFIXES, Source, folder_labels, list_sources
from ..files.tables import FORMATS, read_text_file, table_sources
from ..files.tables.joining import Stretches
from ..files.tables.rows import Reader
from ..files.tables.whole import Table, read_table
from ..params.data import DataSettings

LABEL, TEXT = "label", "text"
_TEXTS_AT_ONCE = 256


@dataclass
class Loaded:
    table: Table
    data: DataSettings
    """The settings, with each column named exactly as the table names it."""
    split_columns: dict[str, str] = field(default_factory=dict)
    has_labels: bool = False
    """Whether the target holds classes, however they are spelt."""
    pictures: list[Source] | NpzImages | None = None
    """One for each of the table's places, unless a column names them."""
    will_be_copied: bool = False
    """Whether the table and the images that it names are yet to be put in one folder."""
    arrays: NpzImages | None = None
    """Where the rows come from an `.npz`, whether as pictures or as columns."""
    key: list[str] | None = None
    """What `split.key` lists."""
    encoder_side: int | None = None
    """The size at which a pretrained encoder reads the images."""


def load(
    root: Path,
    data: DataSettings,
    split_columns: dict[str, Any],
    *,
    as_images: bool | None,
    wanted: Sequence[str] = (),
) -> Loaded:
    """`as_images` says what an `.npz` holds. With None, its arrays' shape does.

    `wanted` are more columns by which to know the header.
    """
    split = {role: name for role, name in split_columns.items() if name and role != "key"}
    loaded = _named(_load(root, data, [*split.values(), *wanted], as_images), split)
    loaded.key = split_columns.get("key")
    return loaded


def _load(root: Path, data: DataSettings, split: list[str], as_images: bool | None) -> Loaded:
    path, shelf = root / data.path, Shelf(root)
    if not path.exists():
        raise SettingError("data.path", f"is {data.path!r}, but there is no such file or folder.")
    if path.suffix.lower() == ".npz":
        return _load_npz(path, data, as_images, shelf)
    sources, tables = list_sources(path), table_sources(path)
    if not sources:
        raise SettingError("data.path", f"is {data.path!r}, which holds no files.")
    filed = [source for source in sources if source.folders]
    images = sum(source.suffix in IMAGE_SUFFIXES for source in sources)
    texts = [source for source in filed if source.suffix == ".txt"]
    if len(sources) == 1 and images:
        raise SettingError("data.path", "is one image. Name a folder with a subfolder per class.")
    if not (tables and data.target) and max(images, len(texts)) > len(tables):
        if len(texts) > images:
            return _load_text_files(texts, data, shelf)
        if filed:
            return _load_image_files(sources, data, shelf)
    if not tables:
        raise SettingError(
            "data.path",
            f"is {data.path!r}, which holds neither tables ({listing(FORMATS, 20)}) nor a "
            "subfolder of images or .txt files for each class.",
        )
    wanted = [*data.targets, *data.images, *(data.text or []), *split]
    wanted += [data.weight] if data.weight else []
    form = FileForm(data.column_names, data.sheet, data.separator, data.encoding)
    table = read_table(tables, Reader(wanted, form), root)
    if not len(table):
        raise FourfoldError(f"{tables[0].name} has a header, but no rows.")
    return Loaded(table, data)


def conventions_of(loaded: Loaded) -> Conventions:
    """A dropped column has no say in how the others are read."""
    table, data = loaded.table, loaded.data
    dropped = set(data.drop) - {*loaded.split_columns.values(), data.weight}
    read = Columns({name: held for name, held in table.columns.held.items() if name not in dropped})
    return Conventions.of(read, data, table.form.separator)


def _only_target(data: DataSettings) -> str:
    if len(data.targets) > 1:
        problem = f"names several, but {data.path!r} has one label a row. Give a table of them."
        raise SettingError("data.target", problem)
    return next(iter(data.targets), LABEL)


def _filed_table(
    sources: list[Source], data: DataSettings, shelf: Shelf
) -> tuple[Table, DataSettings]:
    labels, parts = folder_labels(sources)
    target = _only_target(data)
    given = np.array(parts, np.int8) if max(parts) >= 0 else None
    places = Places.of_files([source.name for source in sources])
    table = Table(places, shelf, given)
    table.put(target, Coded.of(labels))
    table.leave_out(np.array([label is None for label in labels]), "not in a class's folder")
    return table, data.model_copy(update={"target": target})


def _load_image_files(sources: list[Source], data: DataSettings, shelf: Shelf) -> Loaded:
    images = [source for source in sources if is_image(source)]
    table, data = _filed_table(images, data, shelf)
    if others := sorted({source.name for source in sources} - {image.name for image in images}):
        table.notes.append(f"Ignored {len(others):,} other file(s): {listing(others, 3)}.")
    return Loaded(table, data, has_labels=True, pictures=images)


def _load_text_files(sources: list[Source], data: DataSettings, shelf: Shelf) -> Loaded:
    table, data = _filed_table(sources, data, shelf)
    texts, files = Stretches(shelf), table.places.files
    with progress("Reading", len(table), "files") as advance:
        for block in blocks(len(files), _TEXTS_AT_ONCE):
            texts.add(Coded.of([read_text_file(sources[index]) for index in files[block]]))
            advance(len(files[block]))
    name = data.text[0] if data.text else TEXT
    table.form = FileForm(file_per_text=True)
    table.put(name, texts.joined(table.shelf))
    return Loaded(table, data.model_copy(update={"text": [name]}), has_labels=True)


def _load_npz(path: Path, data: DataSettings, as_images: bool | None, shelf: Shelf) -> Loaded:
    arrays = NpzImages(path)
    labels, given, places = arrays.labels()
    target = _only_target(data)
    has_labels = labels.dtype.kind != "f" and data.task_of(target) != "regression"
    cells: Cells = labels if labels.dtype.kind in "iuf" else Coded.of(labels.tolist())
    table = Table(places, shelf, given)
    table.put(target, cells)
    data = data.model_copy(update={"target": target})
    if as_images or (as_images is None and len(arrays.row_shape) > 1):
        return Loaded(table, data, has_labels=has_labels, pictures=arrays, arrays=arrays)
    width = int(np.prod(arrays.row_shape))
    limits.check(width, limits.COLUMNS, path.name, "columns", "Choose the cnn model.")
    limits.check(width * len(labels), limits.TRAINING_CELLS, path.name, "cells", "Take a sample.")
    matrix = np.concatenate([chunk.reshape(len(chunk), -1) for chunk in arrays.chunks()])
    for index in range(width):
        table.put(f"x{index}", matrix[:, index])
    return Loaded(table, data, arrays=arrays)


def _named(loaded: Loaded, split: dict[str, str]) -> Loaded:
    """Check every column that the settings name."""
    data, table = loaded.data, loaded.table

    def exact(key: str, name: str) -> str:
        if (found := find_name(name, table.names)) is not None:
            return found
        if derived := find_name(name, data.derive or ()):
            if key in ("data.drop", "data.keep", "data.types"):
                return derived
            raise SettingError(key, f"names {name!r}, which is derived. Name a column of the data.")
        problem = f"names {name!r}, which is not a column."
        if table.form.column_names and not data.column_names:
            raise SettingError(
                key,
                f"{problem} The file has no header, so its columns are called "
                f"{listing(table.names, 4)}. Use those names, or list your own under "
                "data.column_names.",
            ).mended_by("data.column_names")
        raise SettingError(key, f"{problem} {suggestion(name, table.names)}")

    if not data.targets:
        raise SettingError(
            "data.target", f"must name the column to predict: one of {listing(table.names, 30)}."
        )
    update: dict[str, Any] = {"types": {exact("data.types", k): v for k, v in data.types.items()}}
    for key in ("target", "weight", "image", "drop", "keep", "text"):
        if isinstance(names := getattr(data, key), str):
            update[key] = exact(f"data.{key}", names)
        elif names:
            update[key] = list(dict.fromkeys(exact(f"data.{key}", name) for name in names))
    loaded.data = data.model_copy(update=update)
    for key in ("drop", "text"):
        if both := set(loaded.data.targets).intersection(update.get(key, ())):
            raise SettingError(f"data.{key}", f"lists the target, {listing(both)}. Remove it.")
    loaded.split_columns = {key: exact(f"split.{key}", name) for key, name in split.items()}
    return loaded
