"""Ingested rows: typed, checked and stored so that they can be mapped from disk."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..examples import take
from ..files import read_json, write_json
from .cells import Coded
from .columns import Columns
from .places import Places
from .schema import Schema

if TYPE_CHECKING:
    import pandas as pd

Raw: TypeAlias = "pd.DataFrame | np.ndarray"

PIXELS = "pixels.npy"


@dataclass(frozen=True)
class RowFacts:
    """What is stored for each row beside its inputs."""

    targets: np.ndarray
    row_hashes: np.ndarray
    places: Places
    given: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None


class Dataset:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.schema = Schema.from_json(read_json(folder / "schema.json"))
        self.targets: np.ndarray = np.load(folder / "targets.npy")
        """Each row's index into `schema.classes`, or its value."""
        self._values: dict[int, list[Any]] = {}

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        return cls(folder)

    @classmethod
    def save(
        cls,
        folder: Path,
        schema: Schema,
        columns: Columns,
        facts: RowFacts,
        profile: dict[str, Any],
    ) -> "Dataset":
        """An image set has no columns, and has already written its pixels."""
        for index, column in enumerate(schema.columns):
            cells = columns[column.name]
            if isinstance(cells, Coded):
                write_json(folder / f"column{index}.json", list(cells.values), indent=None)
                cells = _narrow(cells.codes)
            np.save(folder / f"column{index}.npy", cells)
        places = facts.places
        arrays = vars(facts) | {"files": _narrow(places.files), "lines": _narrow(places.lines)}
        for name, array in arrays.items():
            if isinstance(array, np.ndarray):
                np.save(folder / f"{name}.npy", array)
        write_json(folder / "files.json", places.names, indent=None)
        write_json(folder / "profile.json", profile)
        write_json(folder / "schema.json", schema.to_json())
        return cls(folder)

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def profile(self) -> dict[str, Any]:
        return read_json(self.folder / "profile.json")

    @cached_property
    def row_hashes(self) -> np.ndarray:
        return np.load(self.folder / "row_hashes.npy")

    @cached_property
    def source_rows(self) -> np.ndarray:
        files, lines = (np.load(self.folder / f"{name}.npy") for name in ("files", "lines"))
        return Places(read_json(self.folder / "files.json"), files, lines.astype(np.int64)).brief()

    @cached_property
    def given(self) -> np.ndarray | None:
        """The part of the split that the data itself gives each row."""
        return self._optional("given")

    @cached_property
    def groups(self) -> np.ndarray | None:
        return self._optional("groups")

    @cached_property
    def times(self) -> np.ndarray | None:
        return self._optional("times")

    def _optional(self, name: str) -> np.ndarray | None:
        path = self.folder / f"{name}.npy"
        return np.load(path) if path.exists() else None

    def _take(self, file: str, rows: np.ndarray) -> np.ndarray:
        return take(np.load(self.folder / file, mmap_mode="r"), np.asarray(rows, np.intp))

    def column(self, index: int, rows: np.ndarray) -> Any:
        """Some rows of the schema's column at `index`."""
        cells = self._take(f"column{index}.npy", rows)
        if self.schema.columns[index].type in ("number", "date"):
            return cells
        if index not in self._values:
            self._values[index] = read_json(self.folder / f"column{index}.json")
        return Coded(cells.astype(np.int32), self._values[index])[:]

    def typed(self, rows: np.ndarray) -> Any:
        """Some rows as `Columns`, or as pixels. This is `raw` without pandas."""
        if self.schema.kind == "image":
            return self._take(PIXELS, rows)
        return {c.name: self.column(index, rows) for index, c in enumerate(self.schema.columns)}

    def raw(self, rows: np.ndarray) -> Raw:
        if self.schema.kind == "image":
            return self.typed(rows)
        from .frames import to_raw

        return to_raw(self.schema.columns, self.typed(rows))


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))
