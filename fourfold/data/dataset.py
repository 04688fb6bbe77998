"""Ingested rows: typed, checked and stored so that they can be mapped from disk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import RowWriter, blocks, narrow
from ..core.disk import read_json, write_json
from ..core.hashing import mix
from ..core.threads import both
from ..features import feature_of
from ..features.column import Column
from ..features.feature import Feature
from ..files.cells import Cells, Coded, cell_hashes
from ..files.places import FileForm, Places
from ..files.texts import SharedFile, Texts
from ..targets import target_from_json, target_to_json
from ..targets.target import Target
from .derivation import Derivation
from .rows import Rows

_AMOUNTS, _CODES = "amounts.npy", "codes.npy"
_FACTS = ("row_hashes", "given", "groups", "times", "anchors", "weights")
_CHUNK_CELLS, _VISIT_CELLS = 4_000_000, 12_000_000
_LONG = 2_000_000


@dataclass(frozen=True)
class Dataset:
    columns: list[Column]  # that callers send
    read: Callable[[], Rows]  # all of them, which the steps that only count or split never need
    targets: list[Target]
    truths: list[np.ndarray]
    row_hashes: np.ndarray
    places: Places
    form: FileForm = field(default_factory=FileForm)
    given: np.ndarray | None = None  # the part of the split that the data itself gives each row
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    profile: dict[str, Any] = field(default_factory=dict)
    anchors: np.ndarray | None = None  # the hashes that place rows in the split, if not their own
    weights: np.ndarray | None = None  # from `data.weight`: all above 0, with a mean of 1
    derivation: Derivation = field(default_factory=Derivation)

    def __len__(self) -> int:
        return len(self.row_hashes)

    @cached_property
    def features(self) -> list[Feature]:
        return [feature_of(column) for column in self.columns]

    @cached_property
    def learnt_columns(self) -> list[Column]:
        """With the derived ones, and without those that serve only to derive them."""
        seen = [each for each in self.columns if each.name not in self.derivation.only_sources]
        return seen + self.derivation.columns

    @property
    def has_ngrams(self) -> bool:
        return any(feature_of(column).has_ngrams for column in self.learnt_columns)

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def truth_hashes(self, rows: np.ndarray | slice) -> np.ndarray:
        pairs = zip(self.targets, self.truths, strict=True)
        first, *others = (cell_hashes(t.marks(truth[rows], t)) for t, truth in pairs)
        for hashes in others:
            first = mix(first) ^ hashes
        return first

    def with_truths(self, hashes: np.ndarray) -> np.ndarray:
        """A hash of each row's own and its targets."""
        mixed = np.empty(len(self), np.uint64)
        for block in blocks(len(self)):
            mixed[block] = mix(hashes[block] ^ self.truth_hashes(block))
        return mixed

    def take(self, rows: np.ndarray) -> Rows:
        return self.read().take(np.asarray(rows, np.intp))

    def chunks(self, rows: np.ndarray, most: int | None = None) -> Iterator[Rows]:
        """At least one, and each small enough to hold."""
        size = most or chunk_rows(self.features)
        is_flat = not any(column.shape or column.type == "text" for column in self.columns)
        # Each visit to a long column maps all of it again, so one fetches many chunks.
        visits = _VISIT_CELLS // (size * len(self.columns)) if len(self) > _LONG and is_flat else 0
        for part in _cut(rows, size * max(visits, 1)):
            taken = self.take(part)
            yield from map(taken.take, _cut(np.arange(len(part)), size)) if visits else [taken]

    def save(self, folder: Path) -> None:
        both(partial(self._save_columns, folder), partial(self._save_facts, folder), len(self))

    def _save_columns(self, folder: Path) -> None:
        # One file for all columns of a kind: DVC is slow with thousands of files.
        columns = self.read().columns
        most = max((len(c.values) for c in columns.values() if isinstance(c, Coded)), default=0)
        values: dict[str, list[Any] | None] = {}
        with RowWriter(folder / _AMOUNTS) as amounts, RowWriter(folder / _CODES) as codes:
            for place, column in enumerate(self.columns):
                if isinstance(cells := columns[column.name], Coded):
                    codes.add(cells.codes.astype(np.min_scalar_type(most))[None])
                    values[column.name] = _save_values(cells.values, folder / f"texts{place}")
                elif not column.shape:
                    amounts.add(cells[None])
                elif isinstance(cells, np.memmap):  # too large to hold, so already written
                    Path(str(cells.filename)).rename(folder / f"column{place}.npy")
                else:
                    np.save(folder / f"column{place}.npy", cells)
        write_json(folder / "values.json", values, indent=None)

    def _save_facts(self, folder: Path) -> None:
        arrays = {name: getattr(self, name) for name in _FACTS}
        arrays |= {"files": narrow(self.places.files), "lines": narrow(self.places.lines)}
        arrays |= {f"truth{place}": truth for place, truth in enumerate(self.truths)}
        for name, array in arrays.items():
            if array is not None:
                np.save(folder / f"{name}.npy", array)
        schema = {
            "columns": [asdict(column) for column in self.columns],
            "targets": [target_to_json(target) for target in self.targets],
            "form": asdict(self.form),
        }
        schema |= {"derivation": self.derivation.to_json()} if self.derivation.formulas else {}
        write_json(folder / "files.json", self.places.names, indent=None)
        write_json(folder / "profile.json", self.profile)
        write_json(folder / "schema.json", schema)

    @classmethod
    def open(cls, folder: Path) -> Dataset:
        schema, paths = read_json(folder / "schema.json"), {p.stem: p for p in folder.glob("*.npy")}
        columns = [Column(**stored) for stored in schema["columns"]]
        targets = [target_from_json(stored) for stored in schema["targets"]]
        files, lines = (_mapped(paths[name]) for name in ("files", "lines"))
        facts: dict[str, Any] = {name: _mapped(paths[name]) for name in _FACTS if name in paths}
        return cls(
            columns,
            cache(partial(_stored_rows, folder, columns)),
            targets,
            [np.load(paths[f"truth{place}"]) for place in range(len(targets))],
            places=Places(read_json(folder / "files.json"), files, lines),
            form=FileForm(**schema["form"]),
            profile=read_json(folder / "profile.json"),
            derivation=Derivation.from_json(schema.get("derivation", {})),
            **facts,
        )


def replace_targets(folder: Path, targets: list[Target]) -> None:
    """Of a stored data set, with the same ones in another form."""
    schema = read_json(folder / "schema.json")
    write_json(folder / "schema.json", schema | {"targets": [*map(target_to_json, targets)]})


def chunk_rows(features: list[Feature], width: int = 0) -> int:
    """How many rows to hold at once. `width` counts their encoded values."""
    affordable = max(256, _CHUNK_CELLS // max(len(features) + width, 1))
    return min([affordable, *(feature.chunk_rows for feature in features)])


def _cut(rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (rows[start : start + size] for start in range(0, len(rows) or 1, size))


def _stored_rows(folder: Path, columns: list[Column]) -> Rows:
    values = read_json(folder / "values.json")
    amounts, codes = (iter(_mapped(folder / name)) for name in (_AMOUNTS, _CODES))

    def cells(place: int, column: Column) -> Cells:
        if column.shape:
            return np.load(folder / f"column{place}.npy", mmap_mode="r")
        if column.name not in values:
            return next(amounts)
        return Coded(next(codes), values[column.name] or _stored_texts(folder / f"texts{place}"))

    return Rows({column.name: cells(place, column) for place, column in enumerate(columns)})


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))


def _save_values(values: Sequence[Any], path: Path) -> list[Any] | None:
    """Those for `values.json`, or None if they are so many that they went to `path`."""
    if not isinstance(values, Texts):
        return list(values)
    np.save(path.with_suffix(".npy"), Texts.write(SharedFile(path.open("wb")), values).sizes)
    return None


def _stored_texts(path: Path) -> Texts:
    return Texts.in_a_row(SharedFile(path.open("rb")), np.load(path.with_suffix(".npy")))
