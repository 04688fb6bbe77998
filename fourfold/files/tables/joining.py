"""One column from the stretches in which a table was read."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..cells import Cells, Coded, as_coded, as_text
from ..frames import EXACT_BELOW, has_padded
from ..numbers import BLANK, read_number
from ..shelf import Held, Shelf, characters_in
from ..texts import are_many


@dataclass
class Stretches:
    shelf: Shelf
    _held: list[Held] = field(default_factory=list)
    _dtypes: set[np.dtype] = field(default_factory=set)
    _rows: int = 0
    _values: int = 0
    _characters: int = 0

    def add(self, cells: Cells) -> None:
        if not len(cells):
            return
        self._held.append(self.shelf.put(cells))
        self._rows += len(cells)
        if isinstance(cells, Coded):
            self._values += len(cells.values)
            self._characters += characters_in(cells.values)
        else:
            self._dtypes.add(cells.dtype)

    def joined(self, shelf: Shelf) -> Cells:
        """Where its different values are many, `shelf` gets them as texts."""
        if (
            len({dtype.kind for dtype in self._dtypes}) == 1
            and (array := self._array()) is not None
        ):
            return array
        codes = np.empty(self._rows, np.int32)
        # A stretch of numbers may have as many values as rows.
        if are_many(self._rows if self._dtypes else self._values, self._characters):
            return Coded(codes, shelf.write_texts(self._distinct_texts(codes))[:])
        index: dict[object, int] = {}
        for rows, cells in self._each():
            coded = as_coded(cells)
            numbers = [index.setdefault(value, len(index)) for value in coded.values]
            codes[rows] = coded.spread(numbers, np.int32)
        return Coded(codes, list(index))

    def _each(self) -> Iterator[tuple[slice, Cells]]:
        end = 0
        for held in self._held:
            cells = held()
            yield slice(end, end := end + len(cells)), cells

    def _array(self) -> np.ndarray | None:
        whole = np.empty(self._rows, np.result_type(*self._dtypes))
        for rows, cells in self._each():
            if not isinstance(cells, Coded):
                whole[rows] = cells
            elif whole.dtype.kind == "f" and (numbers := _numbers(cells)):
                whole[rows] = cells.spread(numbers, float)
            else:
                return None
        return whole

    def _as_texts(self) -> Iterator[tuple[slice, Coded, np.ndarray]]:
        """With a hash of each text, which need only hold within this run."""
        for rows, cells in self._each():
            coded = as_coded(cells)
            if set(map(type, coded.values)) != {str}:
                texts = Coded.of(list(map(as_text, coded.values)))
                coded = Coded(texts.codes[coded.codes], texts.values)
            yield rows, coded, np.fromiter(map(hash, coded.values), np.int64, len(coded.values))

    def _distinct_texts(self, codes: np.ndarray) -> Iterator[str]:
        """Each at its first appearance, filling in `codes`. Only hashes are ever all in memory."""
        every = np.concatenate([hashes for _, _, hashes in self._as_texts()])
        every.sort()
        repeated = np.append(np.unique(every[1:][every[1:] == every[:-1]]), np.iinfo(np.int64).max)
        del every
        code_of_repeated, count = np.full(len(repeated), -1, np.int32), 0
        for rows, coded, hashes in self._as_texts():
            places = repeated.searchsorted(hashes)
            recurs = repeated[places] == hashes
            own = np.where(recurs, code_of_repeated[places], -1)
            new = np.flatnonzero(own < 0)
            own[new] = np.arange(count, count := count + len(new))
            code_of_repeated[places[recurs]] = own[recurs]
            codes[rows] = own[coded.codes]
            yield from map(coded.values.__getitem__, new.tolist())


def _numbers(coded: Coded) -> list[float] | None:
    """For a stretch that was read as text, in a column that is elsewhere plain numbers."""
    numbers = []
    for value in coded.values:
        try:
            numbers.append(float(value))
        except TypeError, ValueError, OverflowError:
            if read_number(value) is not BLANK:
                return None
            numbers.append(np.nan)
    is_exact = not any(EXACT_BELOW <= abs(number) < np.inf for number in numbers)
    return numbers if is_exact and not has_padded(map(as_text, coded.values)) else None
