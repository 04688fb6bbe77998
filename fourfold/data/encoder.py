"""From raw rows to a network's inputs, in the same way at training and at prediction."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..errors import FourfoldError
from ..examples import Examples, Inputs
from ..files import read_json, write_json
from ..layout import Layout
from .dataset import Dataset, Raw
from .encoders.image import ImageEncoder
from .encoders.table import TableEncoder
from .encoders.text import TextEncoder
from .schema import Schema
from .storage import RowWriter, widen

if TYPE_CHECKING:
    from ..params.encode import EncodeSettings

FORMAT = 1
_RAGGED = ("tokens", "ngrams")


class InputEncoder(Protocol):
    """Input is `read` into `Raw` rows, whose `typed` form, which needs no pandas, is encoded."""

    sizes: dict[str, Any]
    chunk_rows: int

    def __init__(self, schema: Schema, state: dict[str, Any]) -> None: ...
    @staticmethod
    def fit(dataset: Dataset, rows: np.ndarray, settings: Any) -> dict[str, Any]: ...
    def read(self, data: Any) -> Raw: ...
    def read_records(self, records: list[Any]) -> Any: ...
    def typed(self, raw: Any) -> Any: ...
    def encode(self, typed: Any) -> Inputs: ...
    def unseen(self, typed: Any) -> dict[str, int]: ...
    def describe(self) -> list[dict[str, Any]]: ...


ENCODERS: dict[str, type[InputEncoder]] = {
    "table": TableEncoder,
    "text": TextEncoder,
    "image": ImageEncoder,
}


class Encoder:
    def __init__(
        self, schema: Schema, state: dict[str, Any], target_mean: float, target_scale: float
    ) -> None:
        self.schema = schema
        self.target_mean = target_mean
        self.target_scale = target_scale
        self._state = state
        self._inputs = ENCODERS[schema.kind](schema, state)
        self.layout = Layout(schema.task, schema.outputs, **self._inputs.sizes)

    @classmethod
    def fit(cls, dataset: Dataset, rows: np.ndarray, settings: "EncodeSettings") -> "Encoder":
        schema, mean, scale = dataset.schema, 0.0, 1.0
        if schema.task == "regression" and settings.scale_target:
            targets = dataset.targets[rows]
            mean, scale = float(targets.mean()), float(targets.std()) or 1.0
        return cls(schema, ENCODERS[schema.kind].fit(dataset, rows, settings), mean, scale)

    def save(self, path: Path) -> None:
        stored = {
            "format": FORMAT,
            "schema": self.schema.to_json(),
            "target_mean": self.target_mean,
            "target_scale": self.target_scale,
            "state": self._state,
        }
        write_json(path, stored, indent=None)

    @classmethod
    def load(cls, path: Path) -> "Encoder":
        stored = read_json(path)
        if stored["format"] > FORMAT:
            raise FourfoldError(f"{path} was made by a newer Fourfold. Upgrade to read it.")
        schema = Schema.from_json(stored["schema"])
        return cls(schema, stored["state"], stored["target_mean"], stored["target_scale"])

    def read(self, data: Any) -> Raw:
        """A DataFrame, records, texts, images or arrays, read by the types settled at training."""
        return self._inputs.read(data)

    def transform(self, raw: Raw) -> Inputs:
        return self._inputs.encode(self._inputs.typed(raw))

    def unseen(self, raw: Raw) -> dict[str, int]:
        """For each column that has any, the cells whose category no training row had."""
        return self._inputs.unseen(self._inputs.typed(raw))

    def encode_records(self, records: list[Any]) -> tuple[Inputs, dict[str, int]]:
        """`transform` and `unseen` of `read(records)`, without the cost of a DataFrame."""
        typed = self._inputs.read_records(records)
        return self._inputs.encode(typed), self._inputs.unseen(typed)

    def examples(self, dataset: Dataset, rows: np.ndarray, folder: Path | None = None) -> Examples:
        """Encode rows in memory or, a chunk at a time, into `folder`."""
        targets = dataset.targets[rows]
        if self.schema.task == "regression":
            targets = ((targets - self.target_mean) / self.target_scale).astype(np.float32)
        step = self._inputs.chunk_rows
        chunks = (
            self._inputs.encode(dataset.typed(rows[start : start + step]))
            for start in range(0, len(rows) or 1, step)
        )
        if folder is None:
            parts = list(chunks)
            return Examples({name: _joined(name, parts) for name in parts[0]}, targets)
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "targets.npy", targets)
        with ExitStack() as stack:
            writers: dict[str, RowWriter] = {}
            for chunk in chunks:
                for name, array in chunk.items():
                    if name not in writers:
                        writer = RowWriter(folder / f"{name}.npy", ragged=name in _RAGGED)
                        writers[name] = stack.enter_context(writer)
                    writers[name].add(array)
        return Examples.open(folder)

    def decode_values(self, outputs: np.ndarray) -> np.ndarray:
        """A regression network's outputs as (rows,) values in the target's units."""
        return np.asarray(outputs, np.float64).reshape(-1) * self.target_scale + self.target_mean

    def describe(self) -> list[dict[str, Any]]:
        """Each input's name and type, with its range or its categories."""
        return self._inputs.describe()


def _joined(name: str, parts: list[Inputs]) -> np.ndarray:
    arrays = [part[name] for part in parts]
    if name in _RAGGED:
        width = max(array.shape[1] for array in arrays)
        arrays = [widen(array, width) for array in arrays]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
