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
from .frozen import Frozen, fit_vectors, sampling_step
from .views import Views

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
        self.views = Views(self._shape, column.detail)
        self.array_sizes = {"pixels": self._shape} if self.state.get("has_tower", True) else {}
        self._frozen = Frozen(self.state["vectors"]) if "vectors" in self.state else None
        self.array_sizes |= self._frozen.sizes if self._frozen else {}
        self.chunk_rows = min(2048, max(1, (16 << 20) // math.prod(self.views.cell_shape)))

    def read_as(self, distinct: int) -> str:
        return f"image, {self.in_training()}"

    def read(self, cells: Cells) -> np.ndarray:
        if isinstance(cells, Coded):
            return self.read_values(cells.tolist())
        from ..files.npz import fit_arrays

        ends = self.column.pixel_range
        return self.views.packed([fit_arrays(cells, shape, ends) for shape in self.views.shapes])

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
        pixels = np.zeros((len(values), *self.views.cell_shape), np.uint8)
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

        ends, shapes, name = self.column.pixel_range, self.views.shapes, "The file"
        if isinstance(value, str | Path):
            value = Source(str(value), Path(value).expanduser())
        if isinstance(value, Source):
            value, name = value.read(), value.name
        if isinstance(value, bytes | bytearray | memoryview):
            cells = self.views.packed(
                [load_image(bytes(value), s, name, ends)[None] for s in shapes]
            )
        elif isinstance(value, Picture):
            cells = self.views.packed([fit_image(value, shape, ends)[None] for shape in shapes])
        else:
            cells = self.read(_as_array(value)[None])
        [pixels] = cells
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

    def unread(self, cells: np.ndarray) -> Cells:
        return self.views.detailed(cells)

    def hashes(self, cells: np.ndarray) -> np.ndarray:
        return np.array([digest(image.tobytes()) for image in self.views.small(cells)], np.uint64)

    def fit(self, lesson: Lesson) -> Json:
        """The network scales the pixels. Reasons need a plain colour."""
        pixels = self.views.small(lesson.cells(lesson.rows // _BACKGROUND_IMAGES + 1))
        filled = pixels[pixels.any(axis=(1, 2, 3))]
        colour = np.median(filled if len(filled) else pixels, axis=(0, 1, 2))
        state: Json = {"background": colour.astype(int).tolist()}
        if lesson.embedder:
            sample = self.embeddable(lesson.cells(sampling_step(lesson.rows)))
            state |= {
                "vectors": fit_vectors(lesson.embedder, sample),
                "has_tower": lesson.plan.pixels,
            }
        return state

    def arrays(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        arrays = {"pixels": self.views.small(cells)} if "pixels" in self.array_sizes else {}
        if self._frozen:
            arrays["vectors"] = self._frozen(self.embedder, self.embeddable(cells))
        return arrays

    def embeddable(self, cells: np.ndarray) -> list[Any]:
        return [each if self._is_filled(each) else None for each in self.views.detailed(cells)]

    def describe(self) -> Json:
        return super().describe() | {"shape": list(self.views.shapes[-1])}

    def in_training(self) -> str:
        height, width, channels = self.views.shapes[-1]
        return f"{width} by {height} {'grey' if channels == 1 else 'colour'} pixels"

    def json_schema(self) -> Json:
        return {
            "type": "string" if self.column.required else ["string", "null"],
            "contentEncoding": "base64",
            "description": "An image file's bytes in base64, or a data: URL that holds them.",
        }

    def shown(self, cells: np.ndarray) -> list[str]:
        from ..files.images import thumbnail_address

        return ["" if each is None else thumbnail_address(each) for each in self.embeddable(cells)]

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

        def regions(shape: tuple[int, int, int]) -> np.ndarray:
            ys, xs, _ = np.indices(shape)
            return ys * down // shape[0] * across + xs * across // shape[1]

        return (
            [f"row {y + 1}/{down}, column {x + 1}/{across}" for y, x in grid],
            [[xs[x], ys[y], xs[x + 1], ys[y + 1]] for y, x in grid],
            self.views.packed([regions(shape)[None] for shape in self.views.shapes])[0],
        )

    def parts(self, cell: np.ndarray, weigh: Callable[[Parts], np.ndarray]) -> Parts:
        names, boxes, region = self._regions
        background = np.full(self.views.cell_shape, self.state["background"], np.uint8)
        return Parts(
            names if self._is_filled(cell[0]) else [],
            [*map(list, boxes)],
            lambda kept: np.where(kept.take(region, axis=1), cell[0], background),
            are_slow=bool(self._frozen),
        )

    def subject(self, reason: Reason, *, alone: bool) -> str:
        return reason["name"] + f" of {self.name}" * (not alone)

    def measures(self, cells: np.ndarray, usual: list[str]) -> dict[str, Cells]:
        blank = [np.nan] * len(_MEASURES)
        each = [_measures(x) if self._is_filled(x) else blank for x in self.views.small(cells)]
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
