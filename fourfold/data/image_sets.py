"""Ingesting images: choosing one size for them, and writing their pixels as they are decoded."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..console import progress
from ..errors import FourfoldError, SettingError, listing
from .arrays import NpzImages, channels_last, fit_arrays
from .cells import as_text
from .columns import as_coded
from .hashing import row_hashes
from .images import (
    IMAGE_SUFFIXES,
    OversizedImage,
    Shape,
    load_image,
    locate_images,
    measure,
)
from .loading import Loaded
from .schema import Schema
from .sources import Source, is_container
from .storage import RowWriter
from .tables import table_sources

_USUAL_SIDE = 64
_BATCH_BYTES = 4 << 20


def image_column(root: Path, loaded: Loaded, *, expected: bool = False) -> str | None:
    """The column whose cells name image files, if there is one."""
    if loaded.data.image:
        return loaded.data.image
    path = root / loaded.data.path
    samples = {
        name: [text for cell in as_coded(cells[:20]).values if (text := as_text(cell))]
        for name, cells in loaded.table.columns.items()
        if name != loaded.data.target
    }
    for name, cells in samples.items():
        if 2 * sum(Path(cell).suffix.lower() in IMAGE_SUFFIXES for cell in cells) > len(cells):
            return name
    if expected or (len(samples) <= 3 and is_container(path)):
        for name, cells in samples.items():
            located = locate_images(path, cells, root)
            if 2 * sum(bool(s.archive) or os.path.isfile(s.path) for s in located) > len(cells):  # noqa: PTH113
                return name
    return None


def find_image_column(root: Path, loaded: Loaded) -> str:
    if name := image_column(root, loaded, expected=True):
        return name
    raise SettingError(
        "data.image",
        f"must name the column of image paths: one of {listing(loaded.table.names)}. For a table "
        "with no images, choose the ann model.",
    )


def write_pixels(
    root: Path, loaded: Loaded, schema: Schema, column: str | None, path: Path
) -> tuple[Schema, np.ndarray]:
    """Write each row's pixels and return their hashes. Unreadable images leave the table."""
    table, size = loaded.table, loaded.data.image_size
    if isinstance(arrays := loaded.pictures, NpzImages):
        height, width, channels = channels_last(next(arrays.chunks())).shape[1:]
        shape = _common_shape([(height, width, channels == 1)], size)
        schema = replace(schema, pixel_range=arrays.pixel_range())
        batches = _array_batches(arrays, loaded, shape, schema)
    else:
        sources = _sources(root, loaded, column)
        faults: dict[int, str] = {}
        shape = _common_shape(_measure_all(sources, faults), size)
        batches = _file_batches(sources, shape, faults, loaded)
    hashes = []
    with RowWriter(path) as writer, progress("Images", len(table), "images") as advance:
        for pixels in batches:
            writer.add(pixels)
            hashes.append(row_hashes(pixels))
            advance(len(pixels))
    return replace(schema, image=shape, image_column=column), np.concatenate(hashes)


def _sources(root: Path, loaded: Loaded, column: str | None) -> list[Source]:
    table, pictures = loaded.table, loaded.pictures
    if isinstance(pictures, list):
        return [pictures[index] for index in table.places.files.tolist()]
    cells = as_coded(table.columns[str(column)]).tolist()
    sources = locate_images(root / loaded.data.path, cells, root)
    if not loaded.will_be_copied:
        _check_inside(root, loaded.data.path, sources)
    return sources


def _check_inside(root: Path, written: str, sources: list[Source]) -> None:
    """DVC watches only `data.path`, and would keep an old model when an image outside changes."""
    top = os.path.normpath(root / written)
    paths = (os.path.normpath(source.path) for source in sources if not source.archive)
    outside = [p for p in paths if not p.startswith(top + os.sep) and os.path.isfile(p)]  # noqa: PTH113
    if not outside:
        return
    shared = Path(os.path.commonpath([top, *outside]))
    fix = "Put the table and its images in a folder of their own, and name that."
    if root / "data" in shared.parents and _holds_no_other_table(shared, Path(top)):
        fix = f"Set it to '{shared.relative_to(root).as_posix()}', which holds them too."
    raise SettingError(
        "data.path",
        f"is {written!r}, but the images that it names, such as {Path(outside[0]).name!r}, lie "
        f"outside it, where DVC wouldn't see them change. {fix}",
    )


def _holds_no_other_table(folder: Path, table: Path) -> bool:
    return [source.path for source in table_sources(folder)] == [table]


def _common_shape(measures: list[tuple[int, int, bool]], stated: tuple[int, int] | None) -> Shape:
    channels = 1 if all(grey for *_, grey in measures) else 3
    if stated:
        return (*stated, channels)
    sizes = [(height, width) for height, width, _ in measures]
    (height, width), count = Counter(sizes).most_common(1)[0]
    if count * 2 > len(sizes) and height * width <= _USUAL_SIDE**2:
        return height, width, channels
    if count * 2 <= len(sizes):
        height, width = np.median(sizes, axis=0).tolist()
    scale = min(1, _USUAL_SIDE / math.sqrt(height * width))
    # Steps of 8 suit pooling, and keep the size, and so the split, steady as images are added.
    height, width = (min(256, max(8, 8 * round(side * scale / 8))) for side in (height, width))
    return height, width, channels


def _array_batches(
    arrays: NpzImages, loaded: Loaded, shape: Shape, schema: Schema
) -> Iterator[np.ndarray]:
    places = loaded.table.places
    starts = np.cumsum([0, *(rows for rows, *_ in arrays.shapes.values())])
    wanted = np.zeros(starts[-1], bool)
    wanted[starts[places.files] + places.lines - 1] = True
    start = 0
    for chunk in arrays.chunks():
        yield fit_arrays(chunk[wanted[start : start + len(chunk)]], shape, schema.pixel_range)
        start += len(chunk)


def _measure_all(sources: list[Source], faults: dict[int, str]) -> list[tuple[int, int, bool]]:
    measures = []
    for row, source in enumerate(sources):
        try:
            measures.append(measure(source))
        except OversizedImage:
            raise
        except FourfoldError as error:
            faults[row] = str(error)
    _check_faults(faults, len(sources))
    return measures


def _check_faults(faults: dict[int, str], count: int) -> None:
    """A few bad files are usual. Many mean a wrong path or a broken copy."""
    if len(faults) > max(5, count // 10) or len(faults) == count:
        examples = " ".join(list(faults.values())[:5])
        raise FourfoldError(
            f"{len(faults):,} of {count:,} images can't be read. {examples} Repair or remove them."
        )


def _file_batches(
    sources: list[Source], shape: Shape, faults: dict[int, str], loaded: Loaded
) -> Iterator[np.ndarray]:
    def decode(rows: range) -> list[np.ndarray]:
        images = []
        for row in rows:
            try:
                if row not in faults:
                    images.append(load_image(sources[row].read(), shape, sources[row].name))
            except FourfoldError as error:
                faults[row] = str(error)
        return images

    threads = min(8, os.cpu_count() or 1)
    step = max(1, min(64, _BATCH_BYTES // math.prod(shape)))
    tasks = [range(len(sources))[start : start + step] for start in range(0, len(sources), step)]
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(tasks), 4 * threads):
            for images in pool.map(decode, tasks[start : start + 4 * threads]):
                yield np.array(images, np.uint8).reshape(-1, *shape)
    _check_faults(faults, len(sources))
    loaded.table.notes += [faults[row] for row in sorted(faults)]
    loaded.table.leave_out(np.isin(np.arange(len(sources)), list(faults)), "unreadable image")
