"""The one form that rows have between reading and encoding, and the ways into it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..core.arrays import blocks, take
from ..core.errors import FourfoldError, listing
from ..features.feature import Feature
from ..files.cells import CellError, Cells, Coded, flatten
from .names import check_found, find_columns, match_columns

# Up to this many rows of a DataFrame are read as lists, which spares them pandas' fixed costs.
_FEW_ROWS = 256


@dataclass(frozen=True)
class Rows:
    """Typed columns by name, each as its `Feature` reads it."""

    columns: dict[str, Cells]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    def take(self, rows: np.ndarray) -> Rows:
        return Rows({name: take_cells(cells, rows) for name, cells in self.columns.items()})

    def hashes(self, features: list[Feature]) -> np.ndarray:
        """The same on every run and machine, whatever the order of the columns."""
        total = np.zeros(len(self), np.uint64)
        for feature in features:
            for block, hashes in hashes_by_block(feature, self[feature.name]):
                total[block] += hashes
        return total


def hashes_by_block(feature: Feature, cells: Cells) -> Iterator[tuple[slice, np.ndarray]]:
    if isinstance(cells, Coded):
        by_value = feature.hashes(Coded(np.arange(len(cells.values)), cells.values))
        return ((block, by_value.take(cells.codes[block])) for block in blocks(len(cells)))

    def part(block: slice) -> np.ndarray:
        return cells[block] if cells.ndim == 1 else take(cells, np.arange(block.start, block.stop))

    return ((each, feature.hashes(part(each))) for each in blocks(len(cells), feature.chunk_rows))


def take_cells(cells: Cells, rows: np.ndarray) -> Cells:
    if isinstance(cells, Coded):
        return Coded(take(cells.codes, rows), cells.values)[:]
    return take(cells, rows)


def join_rows(parts: list[Rows]) -> Rows:
    def joined(cells: list[Any]) -> Cells:
        if not isinstance(cells[0], Coded):
            return np.concatenate(cells)
        whole = Coded.of([value for each in cells for value in each.values])
        starts = np.cumsum([0, *(len(each.values) for each in cells)])
        codes = [
            whole.codes[start + each.codes] for start, each in zip(starts, cells, strict=False)
        ]
        return Coded(np.concatenate(codes), whole.values)

    return Rows({name: joined([part[name] for part in parts]) for name in parts[0].columns})


def read_rows(features: list[Feature], data: Any) -> Rows:
    """A DataFrame, a dict of columns, an array, records, or one record."""
    if isinstance(data, list):
        return _read_records(features, data)
    if isinstance(data, str | bytes):
        return _read_records(features, [data])
    # An image may itself be given as a list.
    if isinstance(data, Mapping) and (_is_one_file(features) or not _is_columns(features, data)):
        return _read_records(features, [data])
    import pandas as pd

    if isinstance(data, pd.Series):
        return _read_records(
            features, [data.to_dict()] if is_row(features, data) else data.tolist()
        )
    if isinstance(data, Mapping):
        if len({len(cells) for cells in data.values()}) > 1:
            raise FourfoldError("The columns differ in length. Give each a value for each row.")
        data = pd.DataFrame(dict(data))
    if isinstance(data, np.ndarray):
        if len(features) == 1 and (cells := features[0].read_array(data)) is not None:
            return Rows({features[0].name: cells})
        if data.ndim > 1:
            data = pd.DataFrame(_named_columns(features, data))
    if isinstance(data, pd.DataFrame):
        return _read_frame(features, data)
    return _read_records(features, list(data) if isinstance(data, Iterable) else [data])


def is_row(features: list[Feature], series: Any) -> bool:
    """Whether a Series is one record, and not the cells of a model's only column."""
    return len(features) > 1 or bool(find_columns(features, series.index))


def _is_one_file(features: list[Feature]) -> bool:
    return len(features) == 1 and features[0].names_files


def _is_columns(features: list[Feature], data: Mapping[Any, Any]) -> bool:
    """As against one record, whose vectors are lists too."""
    are_lists = bool(data) and all(
        isinstance(cells, list | tuple | range) or getattr(cells, "ndim", 0) == 1
        for cells in data.values()
    )
    if not are_lists:
        return False
    found, columns = find_columns(features, data), list(data.values())
    vectors = [f.name for f in features if len(f.column.shape) == 1 and f.name in found]
    firsts = (next(iter(columns[found[name]]), None) for name in vectors)
    return not any(isinstance(first, Real) and first == first for first in firsts)


def _read_records(features: list[Feature], records: Sequence[Any]) -> Rows:
    if len(features) == 1:
        records = [row if isinstance(row, Mapping) else {features[0].name: row} for row in records]
    elif not all(isinstance(record, Mapping) for record in records):
        raise FourfoldError("Each row must map column names to values, as a dict does.")
    records = under_own_names(features, records)
    return Rows({f.name: f.read_values([record[f.name] for record in records]) for f in features})


def under_own_names(features: list[Feature], records: Sequence[Any]) -> list[Any]:
    """Records in which each feature's cell is under the feature's name.

    As in JSON Lines, a field that only some records lack is a blank there.
    """
    needed = {feature.name for feature in features}
    matches: dict[tuple[str, ...], dict[str, int]] = {}

    def renamed(record: Mapping[str, Any], row: int) -> dict[str, Any]:
        cells = flatten(record)
        if (names := tuple(cells)) not in matches:
            matches[names] = find_columns(features, names, row)
        found = {name: cells[names[place]] for name, place in matches[names].items()}
        return dict.fromkeys(needed) | found

    own = [r if r.keys() >= needed else renamed(r, row) for row, r in enumerate(records)]
    if matches and not any(record.keys() >= needed for record in records):
        given = dict.fromkeys(name for names in matches for name in names)
        check_found(features, set().union(*matches.values()), list(given), 0)
    return own


def _read_frame(features: list[Feature], frame: Any) -> Rows:
    """A chunk of a file has that file's name in its `attrs`, and its lines for an index."""
    is_few = len(frame) <= _FEW_ROWS and not frame.attrs
    cells = frame.to_numpy(object).T.tolist() if is_few else [each for _, each in frame.items()]
    try:
        places = match_columns(features, frame.columns.tolist())
        return Rows(
            {
                f.name: (f.read_values if is_few else f.read_series)(cells[places[f.name]])
                for f in features
            }
        )
    except CellError as error:
        raise in_its_file(error, frame) from None


def in_its_file(error: CellError, frame: Any) -> CellError:
    if "file" not in (attrs := frame.attrs):
        return error
    line = "" if error.row is None else f", {attrs['unit']} {frame.index[error.row]}"
    return error.at(f"{attrs['file']}{line}")


def _named_columns(features: list[Feature], matrix: np.ndarray) -> dict[str, np.ndarray]:
    """An array's columns go by position: as in the training array, or as the model has them."""
    matrix = matrix.reshape(len(matrix), -1)
    names = [feature.name for feature in features]
    positional = [f"x{index}" for index in range(matrix.shape[1])]
    if set(names) <= set(positional):
        names = positional
    elif len(names) != matrix.shape[1]:
        raise FourfoldError(
            f"The array has {matrix.shape[1]} columns, but the model needs {len(names)}: "
            f"{listing(names)}. Give a table with those column names."
        )
    return dict(zip(names, matrix.T, strict=True))
