"""Images need only be brought to one size. The network scales their pixels."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import FourfoldError
from ...examples import Inputs
from ..cells import CellError, find_name
from ..dataset import Dataset
from ..schema import Schema
from ..sources import Source

_FIELDS = ("image", "path")


class ImageEncoder:
    def __init__(self, schema: Schema, state: dict[str, Any]) -> None:
        self._schema = schema
        self._shape = schema.image or (0, 0, 0)
        self.sizes: dict[str, Any] = {"image": self._shape}
        self.chunk_rows = max(1, (16 << 20) // math.prod(self._shape))

    @staticmethod
    def fit(dataset: Dataset, rows: np.ndarray, settings: Any) -> dict[str, Any]:
        return {}

    def read(self, data: Any) -> np.ndarray:
        if isinstance(data, np.ndarray) and data.dtype.kind in "biuf":
            return self._read_array(data, is_one=self._is_one_image(data))
        if (names := getattr(data, "columns", None)) is not None:
            data = data[self._field(names)]
        is_one = isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable)
        return self.read_records([data] if is_one else list(data))

    def _is_one_image(self, array: np.ndarray) -> bool:
        height, width, _ = self._shape
        if array.ndim == 2:
            return array.shape[1] != height * width
        if array.ndim == 3 and array.shape[1:] == (height, width):
            return self._shape[2] == 3 == len(array)
        return array.ndim == 1 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))

    def _read_array(self, array: np.ndarray, *, is_one: bool) -> np.ndarray:
        from ..arrays import fit_arrays

        return fit_arrays(array[None] if is_one else array, self._shape, self._schema.pixel_range)

    def _field(self, names: Iterable[Any]) -> Any:
        given = list(names)
        wanted = [*filter(None, [self._schema.image_column]), *_FIELDS]
        for name in wanted:
            if (found := find_name(name, given)) is not None:
                return found
        raise CellError(wanted[0], f"The input has no column {wanted[0]!r} with the images.")

    def read_records(self, records: list[Any]) -> np.ndarray:
        pixels = np.empty((len(records), *self._shape), np.uint8)
        for row, record in enumerate(records):
            item = record[self._field(record)] if isinstance(record, Mapping) else record
            try:
                pixels[row] = self._read_one(item)
            except FourfoldError as error:
                is_named = isinstance(item, str | Path | Source)
                raise CellError("image", str(error), None if is_named else row) from None
        return pixels

    def _read_one(self, item: Any) -> np.ndarray:
        from PIL import Image

        from ..images import fit_image, load_image

        if isinstance(item, str | Path):
            item = Source(str(item), Path(item).expanduser())
        if isinstance(item, Source):
            return load_image(item.read(), self._shape, item.name)
        if isinstance(item, bytes | bytearray | memoryview):
            return load_image(bytes(item), self._shape)
        if isinstance(item, Image.Image):
            return fit_image(item, self._shape)
        try:
            array = np.asarray(item)
        except ValueError:
            array = np.empty(())
        if not array.ndim:
            raise FourfoldError("An image must be a path, a file's bytes, a PIL image or an array.")
        return self._read_array(array, is_one=True)[0]

    def typed(self, raw: Any) -> np.ndarray:
        return raw

    def encode(self, typed: Any) -> Inputs:
        return {"pixels": typed}

    def unseen(self, typed: Any) -> dict[str, int]:
        return {}

    def describe(self) -> list[dict[str, Any]]:
        return [{"name": "image", "type": "image", "shape": list(self._shape)}]
