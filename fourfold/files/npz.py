"""Images as NumPy arrays, and the `.npz` files that hold them."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy
from PIL import Image

from ..core.errors import FourfoldError, listing
from . import limits
from .images import Shape, fit_image
from .places import Places
from .sources import PARTS

PixelRange = list[float]

_CHUNK_BYTES = 8 << 20
_INPUT_WORDS = ("x", "images", "image", "data", "arr_0")
_LABEL_WORDS = ("y", "labels", "label", "targets", "target", "arr_1")


class NpzImages:
    """Arrays named as `x` and `y`, or `x_train` and `train_labels`, read a chunk at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._archive() as archive:
            self.keys = [name.removesuffix(".npy") for name in archive.namelist()]
        self.inputs = self._by_part(_INPUT_WORDS) or dict(zip([-1], self.keys, strict=False))
        if not self.inputs:
            raise FourfoldError(f"{path.name} holds no arrays.")
        self.shapes = {key: self._shape(key) for key in self.inputs.values()}
        row_shapes = {shape[1:] for shape in self.shapes.values()}
        if len(row_shapes) > 1 or () in row_shapes:
            raise FourfoldError(
                f"{path.name} must hold rows of one shape, but it has {self.shapes}."
            )
        self.row_shape = row_shapes.pop()
        fix = "Scale the images down."
        limits.check(math.prod(self.row_shape), limits.IMAGE_PIXELS, path.name, "pixels", fix)

    def _by_part(self, words: tuple[str, ...]) -> dict[int, str]:
        found = {}
        for key in self.keys:
            first, _, second = key.lower().partition("_")
            for word, part in ((first, second), (second, first)):
                if word in words and part in PARTS:
                    found[PARTS[part]] = key
        whole = [key for word in words for key in self.keys if key.lower() == word]
        return dict(sorted(found.items())) or dict(zip([-1], whole, strict=False))

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except FourfoldError:
            raise
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise FourfoldError(
                f"{self.path.name} can't be read: {error}. Save plain arrays with numpy.savez."
            ) from None

    def _header(self, file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
        is_first_version = npy.read_magic(file) == (1, 0)
        header = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(
            file
        )
        if header[2].hasobject:
            raise ValueError("it holds pickled objects, which could run code")
        return header

    def _shape(self, key: str) -> tuple[int, ...]:
        with self._archive() as archive, archive.open(f"{key}.npy") as file:
            shape, _, dtype = self._header(file)
            if dtype.kind not in "biuf":
                raise ValueError(f"{key} holds no numbers")
            return shape

    def chunks(self) -> Iterator[np.ndarray]:
        for key in self.inputs.values():
            with self._archive() as archive, archive.open(f"{key}.npy") as file:
                shape, by_column, dtype = self._header(file)
                row_bytes = math.prod(shape[1:]) * dtype.itemsize
                step = max(1, shape[0] if by_column else _CHUNK_BYTES // max(row_bytes, 1))
                for start in range(0, shape[0], step):
                    rows = min(step, shape[0] - start)
                    flat = np.frombuffer(file.read(rows * row_bytes), dtype)
                    yield flat.reshape((rows, *shape[1:]), order="F" if by_column else "C")

    def labels(self) -> tuple[np.ndarray, np.ndarray | None, Places]:
        """Every row's label, its part of the split, and its place."""
        keys = self._by_part(_LABEL_WORDS)
        if not set(self.inputs) <= set(keys):
            raise FourfoldError(
                f"{self.path.name} holds {listing(self.keys)}. It needs x and y, or x_train, "
                "y_train, x_test and y_test."
            )
        parts = [self._labels(keys[part], key) for part, key in self.inputs.items()]
        sizes = [len(part) for part in parts]
        if not sum(sizes):
            raise FourfoldError(f"{self.path.name} holds no rows.")
        files = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        lines = np.concatenate([np.arange(1, size + 1) for size in sizes])
        given = (
            None if -1 in self.inputs else np.repeat(np.array(list(self.inputs), np.int8), sizes)
        )
        return np.concatenate(parts), given, Places(list(self.inputs.values()), files, lines, "row")

    def _labels(self, key: str, input_key: str) -> np.ndarray:
        with self._archive() as archive, archive.open(f"{key}.npy") as file:
            labels = npy.read_array(file, allow_pickle=False)
        count = self.shapes[input_key][0]
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(1) == 1).all():
            labels = labels.argmax(axis=1)
        if labels.shape != (count,):
            raise FourfoldError(
                f"In {self.path.name}, {input_key} has {count:,} rows, but {key} has the shape "
                f"{labels.shape}. It needs one label for each row."
            )
        return labels

    def pixel_range(self) -> PixelRange | None:
        low, high, whole = math.inf, -math.inf, True
        for chunk in self.chunks():
            if chunk.dtype == np.uint8 and chunk.max() > 1:
                return None
            _check_finite(chunk)
            low, high = min(low, float(chunk.min())), max(high, float(chunk.max()))
            whole = whole and (chunk.dtype.kind != "f" or bool((chunk == np.rint(chunk)).all()))
        if low >= 0 and high <= 1:
            return [0.0, 1.0]
        if low >= 0 and high <= 255 and (whole or high > 127):
            return None
        return [low, max(high, low + 1)]


def _check_finite(values: np.ndarray) -> None:
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise FourfoldError("An image array must hold finite numbers, with no NaN.")


def channels_last(images: np.ndarray) -> np.ndarray:
    """A batch as (rows, height, width, channels)."""
    if images.ndim == 2 and (side := math.isqrt(images.shape[1])) ** 2 == images.shape[1]:
        images = images.reshape(-1, side, side)
    if images.ndim == 3:
        images = images[..., None]
    if images.ndim == 4 and images.shape[3] not in (1, 3, 4):
        images = np.moveaxis(images, 1, 3)
    if images.ndim != 4 or images.shape[3] not in (1, 3, 4) or 0 in images.shape[1:]:
        raise FourfoldError(
            "Images must have the shape (rows, height, width), or (rows, height, width, channels) "
            "with 1, 3 or 4 channels."
        )
    return images


def fit_arrays(images: np.ndarray, shape: Shape, pixel_range: PixelRange | None) -> np.ndarray:
    """A batch of any type and size as uint8 pixels of `shape`."""
    images = channels_last(images)
    if images.dtype != np.uint8:
        _check_finite(images)
        values = images.astype(np.float32)
        if pixel_range:
            values = (values - pixel_range[0]) * (255 / (pixel_range[1] - pixel_range[0]))
        else:
            axes = (1, 2, 3)
            is_fractions = (values.max(axes) <= 1) & (values != np.rint(values)).any(axes)
            values[is_fractions | (images.dtype == bool)] *= 255
        images = np.rint(values).clip(0, 255).astype(np.uint8)
    elif pixel_range == [0, 1]:
        images = np.where(images.max((1, 2, 3), keepdims=True) <= 1, images * 255, images)
    if images.shape[1:] == shape:
        return np.ascontiguousarray(images)
    fitted = np.empty((len(images), *shape), np.uint8)
    for row, image in enumerate(images):
        fitted[row] = fit_image(
            Image.fromarray(image[..., 0] if image.shape[2] == 1 else image), shape
        )
    return fitted
