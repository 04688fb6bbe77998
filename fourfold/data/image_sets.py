"""Ingesting images: finding their columns, choosing one size, and writing pixels as they decode."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import RowWriter
from ..core.console import progress
from ..core.errors import FourfoldError, SettingError, listing
from ..features.column import Column
from ..features.image import Image
from ..files.cells import as_coded, as_text
from ..files.images import Measure, OversizedImage, Shape, common_range, locate_images, measure
from ..files.npz import NpzImages, channels_last
from ..files.sources import IMAGE_SUFFIXES, Source, is_container
from ..files.tables import table_sources
from .loading import Loaded

_USUAL_SIDE = 64
_BATCH_BYTES = 4 << 20


def image_columns(root: Path, loaded: Loaded, free: list[str], *, needed: bool) -> list[str]:
    """Those that `data.image` names, or else the `free` ones whose cells name image files."""
    if loaded.data.images or loaded.pictures is not None:
        return loaded.data.images or ["image"]
    path, table = root / loaded.data.path, loaded.table
    samples = {
        name: [
            text for c in as_coded(table.columns[name][:200]).values[:20] if (text := as_text(c))
        ]
        for name in free
    }

    def are_there(name: str) -> bool:
        found = [
            each for each in locate_images(path, samples[name], root) if each and _is_there(each)
        ]
        is_usable = needed or loaded.will_be_copied or not _outside(path, found)
        return 2 * len(found) > len(samples[name]) and is_usable

    named = [
        name
        for name, cells in samples.items()
        if 2 * sum(Path(cell).suffix.lower() in IMAGE_SUFFIXES for cell in cells) > len(cells)
    ]
    # A file's name alone may stand for it, if little else is in the table.
    others = list(samples) if needed or (len(samples) <= 3 and is_container(path)) else []
    found = [*filter(are_there, named)] or [*filter(are_there, others)][:1] or named * needed
    if needed and not found:
        raise SettingError(
            "data.image",
            f"must name the column of image paths: one of {listing(table.names)}. For a table "
            "with no images, choose the ann model.",
        )
    return found


def write_pixels(
    root: Path, loaded: Loaded, name: str, path: Path, *, alone: bool
) -> tuple[Column, np.ndarray, np.ndarray]:
    """The column, its pixels as mapped from `path`, and which rows have no image.

    If the image is `alone`, such rows get no pixels either, and the caller leaves them out.
    """
    lacking = np.zeros(len(loaded.table), bool)
    if isinstance(arrays := loaded.pictures, NpzImages):
        height, width, channels = channels_last(next(arrays.chunks())).shape[1:]
        sizes = _sizes([Measure(height, width, channels == 1)], loaded)
        column = Column(name, "image", **sizes, pixel_range=arrays.pixel_range(), required=alone)
        batches = _array_batches(arrays, loaded, Image(column))
    else:
        sources, faults = _sources(root, loaded, name), {}
        sizes = _sizes(measures := _measure_all(sources, faults), loaded)
        ends = [each.ends for each in measures if each.ends]
        pixel_range = common_range(ends) if ends else None
        column = Column(name, "image", **sizes, pixel_range=pixel_range, required=alone)
        batches = _file_batches(sources, Image(column), faults, lacking, loaded.table.notes)
    with RowWriter(path) as writer, progress("Images", len(lacking), "images") as advance:
        for pixels in batches:
            writer.add(pixels)
            advance(len(pixels))
    return column, np.load(path, mmap_mode="r"), lacking


def _sources(root: Path, loaded: Loaded, name: str) -> list[Source | None]:
    table, pictures = loaded.table, loaded.pictures
    if isinstance(pictures, list):
        return [pictures[index] for index in table.places.files.tolist()]
    sources = locate_images(root / loaded.data.path, as_coded(table.columns[name]).tolist(), root)
    if not loaded.will_be_copied:
        _check_inside(root, loaded.data.path, [*filter(None, sources)])
    return sources


def _is_there(source: Source) -> bool:
    return bool(source.archive) or os.path.isfile(source.path)  # noqa: PTH113


def _outside(top: Path, sources: list[Source]) -> list[str]:
    paths = (os.path.normpath(each.path) for each in sources if not each.archive)
    inside = os.path.normpath(top) + os.sep
    return [p for p in paths if not p.startswith(inside) and os.path.isfile(p)]  # noqa: PTH113


def _check_inside(root: Path, written: str, sources: list[Source]) -> None:
    """DVC watches only `data.path`, and would keep an old model when an image outside changes."""
    top = os.path.normpath(root / written)
    if not (outside := _outside(root / written, sources)):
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


def _sizes(measures: list[Measure], loaded: Loaded) -> dict[str, Any]:
    """A column's `shape` and `detail`. No image is kept larger than is usual for the column."""
    shape, detail = list(_common_shape(measures, loaded.data.image_size)), []
    if side := loaded.encoder_side:
        usual = np.median([(each.height, each.width) for each in measures], axis=0)
        # Steps of 8 keep the size, and so the cached vectors, steady as images are added.
        detail = [min(side, 8 * math.ceil(each / 8)) for each in usual.tolist()]
        detail *= bool((np.minimum(usual, side) > shape[:2]).any())
    return {"shape": shape, "detail": detail}


def _common_shape(measures: list[Measure], stated: tuple[int, int] | None) -> Shape:
    channels = 1 if all(each.is_grey for each in measures) else 3
    if stated:
        return (*stated, channels)
    sizes = [(each.height, each.width) for each in measures]
    (height, width), count = Counter(sizes).most_common(1)[0]
    if count * 2 > len(sizes) and height * width <= _USUAL_SIDE**2:
        return height, width, channels
    if count * 2 <= len(sizes):
        height, width = np.median(sizes, axis=0).tolist()
    scale = min(1, _USUAL_SIDE / math.sqrt(height * width))
    # Steps of 8 suit pooling, and keep the size, and so the split, steady as images are added.
    height, width = (min(256, max(8, 8 * round(side * scale / 8))) for side in (height, width))
    return height, width, channels


def _array_batches(arrays: NpzImages, loaded: Loaded, image: Image) -> Iterator[np.ndarray]:
    places = loaded.table.places
    starts = np.cumsum([0, *(rows for rows, *_ in arrays.shapes.values())])
    wanted = np.zeros(starts[-1], bool)
    wanted[starts[places.files] + places.lines - 1] = True
    start = 0
    for chunk in arrays.chunks():
        yield image.read(chunk[wanted[start : start + len(chunk)]])
        start += len(chunk)


def _measure_all(sources: list[Source | None], faults: dict[int, str]) -> list[Measure]:
    measures = []
    for row, source in enumerate(sources):
        try:
            measures += [measure(source)] if source else []
        except OversizedImage:
            raise
        except FourfoldError as error:
            faults[row] = str(error)
    _check_faults(faults, len(measures) + len(faults))
    return measures


def _check_faults(faults: dict[int, str], count: int) -> None:
    """A few bad files are usual. Many mean a wrong path or a broken copy."""
    if not count:
        raise SettingError("data.image", "names a column in which every cell is blank. Remove it.")
    if len(faults) > max(5, count // 10) or len(faults) == count:
        examples = " ".join(list(faults.values())[:5])
        raise FourfoldError(
            f"{len(faults):,} of {count:,} images can't be read. {examples} Repair or remove them."
        )


def _file_batches(
    sources: list[Any], image: Image, faults: dict[int, str], lacking: np.ndarray, notes: list[str]
) -> Iterator[np.ndarray]:
    shape = image.views.cell_shape

    def decode(rows: range) -> np.ndarray:
        pixels = np.zeros((len(rows), *shape), np.uint8)
        for place, row in enumerate(rows):
            try:
                if sources[row] and row not in faults:
                    pixels[place] = image.read_one(sources[row])
            except FourfoldError as error:
                faults[row] = str(error)
            lacking[row] = not sources[row] or row in faults
        return pixels[~lacking[rows]] if image.column.required else pixels

    threads = min(8, os.cpu_count() or 1)
    step = max(1, min(64, _BATCH_BYTES // math.prod(shape)))
    tasks = [range(len(sources))[start : start + step] for start in range(0, len(sources), step)]
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(tasks), 4 * threads):
            yield from pool.map(decode, tasks[start : start + 4 * threads])
    _check_faults(faults, sum(map(bool, sources)))
    notes += [faults[row] for row in sorted(faults)]
