"""A column of images. Cells are uint8 pixels of one size, and a blank is all zeros."""

import base64
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FourfoldError
from ..core.hashing import digest
from ..files.cells import MISSING, CellError, Cells, Coded, fold
from ..files.sources import IMAGE_SUFFIXES, Source
from .column import Column
from .feature import Feature, Json, Lesson, Parts, Reason

_GRID = 4
_BACKGROUND_IMAGES = 256
_MEASURES = ("brightness", "contrast", "colourfulness", "sharpness")


class Image(Feature):
    """Ingestion settles these columns, since it alone knows where their files lie."""

    control = "image"
    shown_as = "picture"
    stand_in = "a plain background"
    has_parts = True
    request_rows = 256
    sample_rows = 1_000
    file_suffixes = IMAGE_SUFFIXES
    names_files = True
    aliases = ("image", "path")

    def __init__(self, column: Column, state: Json | None = None) -> None:
        super().__init__(column, state)
        height, width, channels = column.shape or (1, 1, 1)
        self._shape = height, width, channels
        self.array_sizes = {"pixels": self._shape}
        self.chunk_rows = min(2048, max(1, (16 << 20) // math.prod(self._shape)))

    def read_as(self, distinct: int) -> str:
        return f"image, {self.in_training()}"

    def read(self, cells: Cells) -> np.ndarray:
        if isinstance(cells, Coded):
            return self.read_values(cells.tolist())
        from ..files.npz import fit_arrays

        return fit_arrays(cells, self._shape, self.column.pixel_range)

    def read_series(self, series: Any) -> Cells:
        return self.read_values(series.tolist())

    def read_array(self, array: np.ndarray) -> Cells | None:
        if array.dtype.kind not in "biuf":
            return None
        height, width, channels = self._shape
        if array.ndim == 2:
            is_one = array.shape[1] != height * width
        elif array.ndim == 3 and array.shape[1:] == (height, width):
            is_one = channels == 3 == len(array)
        else:
            is_one = array.ndim == 1 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
        return self.read(array[None] if is_one else array)

    def read_values(self, values: Sequence[Any]) -> np.ndarray:
        pixels = np.zeros((len(values), *self._shape), np.uint8)
        for row, value in enumerate(values):
            if _is_blank(value):
                if self.column.required:
                    problem = f"Column {self.name!r} is blank. Give an image, or remove the row."
                    raise CellError(self.name, problem, row)
                continue
            try:
                pixels[row] = self.read_one(value)
            except FourfoldError as error:
                is_named = isinstance(value, str | Path | Source)
                raise CellError(self.name, str(error), None if is_named else row) from None
        return pixels

    def read_one(self, value: Any) -> np.ndarray:
        from PIL.Image import Image as Picture

        from ..files.images import fit_image, load_image

        ends = self.column.pixel_range
        if isinstance(value, str | Path):
            value = Source(str(value), Path(value).expanduser())
        if isinstance(value, Source):
            pixels = load_image(value.read(), self._shape, value.name, ends)
        elif isinstance(value, bytes | bytearray | memoryview):
            pixels = load_image(bytes(value), self._shape, pixel_range=ends)
        elif isinstance(value, Picture):
            pixels = fit_image(value, self._shape, ends)
        else:
            pixels = self.read(_as_array(value)[None])[0]
        # A black picture must not pass for a blank.
        return pixels if self.column.required or pixels.any() else pixels + 1

    def from_request(self, cell: Any) -> Any:
        """Always the content: to `read_values`, a string would be a path."""
        if _is_blank(cell) and not self.column.required:
            return None
        if isinstance(cell, str):
            encoded = cell.partition(",")[2] if cell.startswith("data:") else cell
            with suppress(ValueError):
                return base64.b64decode("".join(encoded.split()), validate=True)
        raise FourfoldError(
            "must be an image file's bytes in base64: the server opens no path or URL."
        )

    def work_of(self, cell: Any) -> int:
        from ..files.images import count_pixels

        return 0 if cell is None else count_pixels(cell)

    def hashes(self, cells: np.ndarray) -> np.ndarray:
        return np.array([digest(image.tobytes()) for image in cells], np.uint64)

    def fit(self, lesson: Lesson) -> Json:
        """The network scales the pixels. Only reasons need something: a plain colour."""
        pixels = lesson.cells(lesson.rows // _BACKGROUND_IMAGES + 1)
        filled = pixels[pixels.any(axis=(1, 2, 3))]
        colour = np.median(filled if len(filled) else pixels, axis=(0, 1, 2))
        return {"background": colour.astype(int).tolist()}

    def arrays(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        return {"pixels": cells}

    def describe(self) -> Json:
        return super().describe() | {"shape": list(self._shape)}

    def in_training(self) -> str:
        height, width, channels = self._shape
        return f"{width} by {height} {'grey' if channels == 1 else 'colour'} pixels"

    def json_schema(self) -> Json:
        return {
            "type": "string" if self.column.required else ["string", "null"],
            "contentEncoding": "base64",
            "description": "An image file's bytes in base64, or a data: URL that holds them.",
        }

    def shown(self, cells: np.ndarray) -> list[str]:
        from ..files.images import thumbnail_address

        return [thumbnail_address(pixels) if self._is_filled(pixels) else "" for pixels in cells]

    def sliced(self, cells: Any) -> Cells | None:
        return None

    def _is_filled(self, pixels: np.ndarray) -> bool:
        return self.column.required or bool(pixels.any())

    @cached_property
    def _regions(self) -> tuple[list[str], list[list[float]], np.ndarray]:
        """Their names and boxes, and each pixel's region."""
        height, width, _ = self._shape
        down, across = min(_GRID, height), min(_GRID, width)
        bands, strips = np.arange(height) * down // height, np.arange(width) * across // width
        ys, xs = (
            (np.searchsorted(each, np.arange(_GRID + 1)) / len(each)).round(4).tolist()
            for each in (bands, strips)
        )
        grid = list(np.ndindex(down, across))
        return (
            [f"row {y + 1}/{down}, column {x + 1}/{across}" for y, x in grid],
            [[xs[x], ys[y], xs[x + 1], ys[y + 1]] for y, x in grid],
            np.broadcast_to((bands[:, None] * across + strips)[..., None], self._shape).copy(),
        )

    def parts(self, cell: np.ndarray, weigh: Callable[[Parts], np.ndarray]) -> Parts:
        names, boxes, region = self._regions
        background = np.full(self._shape, self.state["background"], np.uint8)
        return Parts(
            names if self._is_filled(cell[0]) else [],
            [*map(list, boxes)],
            lambda kept: np.where(kept.take(region, axis=1), cell[0], background),
        )

    def subject(self, reason: Reason, *, alone: bool) -> str:
        return reason["name"] + f" of {self.name}" * (not alone)

    def measures(self, cells: np.ndarray, usual: list[str]) -> dict[str, Cells]:
        blank = [np.nan] * len(_MEASURES)
        each = [_measures(pixels) if self._is_filled(pixels) else blank for pixels in cells]
        return dict(zip(_MEASURES, np.array(each).reshape(-1, len(_MEASURES)).T, strict=True))


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 100 and fold(value) in MISSING  # folding base64 would be slow
    return (
        value is None
        or type(value).__name__ == "NAType"
        or (isinstance(value, float) and math.isnan(value))
    )


def _as_array(value: Any) -> np.ndarray:
    with suppress(ValueError):
        if (array := np.asarray(value)).ndim:
            return array
    raise FourfoldError("An image must be a path, a file's bytes, a PIL image or an array.")


def _measures(image: np.ndarray) -> list[float]:
    pixels = image.astype(np.float32)
    colour = np.ptp(pixels, axis=2).mean()
    steps = np.abs(np.diff(pixels, axis=0)).sum() + np.abs(np.diff(pixels, axis=1)).sum()
    return list(map(float, (pixels.mean(), pixels.std(), colour, steps / pixels.size)))
