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
from .storage import RowWriter

if TYPE_CHECKING:
    import pandas as pd

Raw: TypeAlias = "pd.DataFrame | np.ndarray"

PIXELS, _AMOUNTS, _CODES = "pixels.npy", "amounts.npy", "codes.npy"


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
        # One file for all columns of a kind: DVC is slow with thousands of files.
        coded = {name: cells for name, cells in columns.items() if isinstance(cells, Coded)}
        values = {name: list(cells.values) for name, cells in coded.items()}
        code_type = np.min_scalar_type(max(map(len, values.values()), default=0))
        with RowWriter(folder / _AMOUNTS) as amounts, RowWriter(folder / _CODES) as codes:
            for cells in [columns[column.name] for column in schema.columns]:
                if isinstance(cells, Coded):
                    codes.add(cells.codes.astype(code_type)[None])
                else:
                    amounts.add(cells[None])
        write_json(folder / "values.json", values, indent=None)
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

    @cached_property
    def _stored(self) -> list[Any]:
        """Each column, mapped from disk."""
        values = read_json(self.folder / "values.json")
        is_coded = [column.name in values for column in self.schema.columns]
        rows = {
            kind: iter(np.asarray(np.load(self.folder / file, mmap_mode="r")))
            for kind, file in ((False, _AMOUNTS), (True, _CODES))
            if kind in is_coded
        }
        return [
            Coded(next(rows[True]), values[column.name]) if coded else next(rows[False])
            for column, coded in zip(self.schema.columns, is_coded, strict=True)
        ]

    def column(self, index: int, rows: np.ndarray) -> Any:
        """Some rows of the schema's column at `index`."""
        return self._stored[index][rows]

    def typed(self, rows: np.ndarray) -> Any:
        """Some rows as `Columns`, or as pixels. This is `raw` without pandas."""
        rows = np.asarray(rows, np.intp)
        if self.schema.kind == "image":
            return take(np.load(self.folder / PIXELS, mmap_mode="r"), rows)
        return {c.name: self.column(index, rows) for index, c in enumerate(self.schema.columns)}

    def raw(self, rows: np.ndarray) -> Raw:
        if self.schema.kind == "image":
            return self.typed(rows)
        from .frames import to_raw

        return to_raw(self.schema.columns, self.typed(rows))


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))
