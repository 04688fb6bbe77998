"""A column whose cells are lists of numbers, all of one length. A blank is a row of NaN."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..core.hashing import digest, mix
from ..core.wording import cell_text, shortened
from ..files import limits
from ..files.cells import MISSING, CellError, Cells, Coded, cell_hashes, fold, shown, tidy
from .column import Column, Conventions, sample_of
from .feature import Feature, Json, Lesson, Reason, Settled
from .scaling import Scale

_DIRECTIONS = 3


class Vector(Feature):
    control = "line"
    json_types = ("array", "string")

    def __init__(self, column: Column, state: Json | None = None) -> None:
        super().__init__(column, state)
        [self._length] = column.shape or [0]
        self.chunk_rows = max(256, 2_000_000 // max(self._length, 1))
        # Not as continuous numbers: hundreds of them would each be spread over many more inputs.
        self.scales = [(Scale(**scale), False) for scale in self.state.get("scales", [])]

    @classmethod
    def settle(
        cls, column: Column, cells: Cells, conventions: Conventions, *, stated: bool
    ) -> Settled | None:
        sample = sample_of(cells, 50) if isinstance(cells, Coded) else []
        filled = [value for value in sample if not cls(column)._is_blank(value)]
        lengths = [len(found) for value in filled if (found := _numbers(value)) is not None]
        usual = max(set(lengths), key=lengths.count, default=0)
        if not stated and (not usual or lengths.count(usual) < 0.9 * len(filled)):
            return None
        if not usual:
            raise CellError(column.name, f"Column {column.name!r} holds no lists such as [1, 2].")
        limits.check(usual, limits.COLUMNS, f"A cell of {column.name!r}", "numbers", "Shorten it.")
        column = replace(column, shape=[usual])
        return column, cls(column).read(cells)

    def read_as(self, distinct: int) -> str:
        return f"vector of {self._length:,} numbers"

    def _is_blank(self, value: Any) -> bool:
        if isinstance(value, list | tuple | np.ndarray):
            return not len(value)
        return len(str(value)) < 50 and fold(value) in {"[]", *MISSING, *self.column.missing}

    def read(self, cells: Cells) -> np.ndarray:
        if not isinstance(cells, Coded):
            return self.read_values(list(cells))
        try:
            return self.read_values(cells.values)[cells.codes]
        except CellError as error:
            raise CellError(self.name, error.problem, cells.first_row(error.row or 0)) from None

    def read_series(self, series: Any) -> Cells:
        return self.read_values(series.tolist())

    def read_array(self, array: np.ndarray) -> Cells | None:
        return self.read(np.atleast_2d(array)) if array.dtype.kind in "biuf" else None

    def read_values(self, values: Sequence[Any]) -> np.ndarray:
        vectors = np.full((len(values), self._length), np.nan)
        for row, value in enumerate(values):
            if not self._is_blank(value):
                if (numbers := _numbers(value)) is None or len(numbers) != self._length:
                    problem = (
                        f"is not a list of {self._length:,} numbers. Correct it, or leave it blank."
                    )
                    raise CellError(
                        self.name, f"{shown(value)} in column {self.name!r} {problem}", row
                    )
                vectors[row] = numbers
        return np.where(np.isinf(vectors), np.nan, vectors)

    def hashes(self, cells: np.ndarray) -> np.ndarray:
        salts = mix(
            np.arange(self._length, dtype=np.uint64) + np.uint64(digest(fold(self.name)) >> 1)
        )
        return mix(cell_hashes(cells) ^ salts).sum(axis=1, dtype=np.uint64)

    def fit(self, lesson: Lesson) -> Json:
        cells, draw_in = lesson.cells(lesson.goal_step), lesson.plan.settings.outliers == "clip"
        scales = [Scale.fit(each[~np.isnan(each)], draw_in=draw_in) for each in cells.T]
        if share := float(np.isnan(cells).all(axis=1).mean()):
            scales.append(Scale.of_indicator(share))
        return {"scales": [asdict(scale) for scale in scales]}

    def amounts(self, cells: np.ndarray) -> Sequence[np.ndarray]:
        return [*cells.T, np.isnan(cells).all(axis=1)][: len(self.scales)]

    def describe(self) -> Json:
        return super().describe() | {"shape": self.column.shape}

    def in_training(self) -> str:
        return f"{self._length:,} numbers"

    def json_schema(self) -> Json:
        length = {"minItems": self._length, "maxItems": self._length}
        return super().json_schema() | {"items": {"type": ["number", "null"]}, **length}

    def values(self, cells: np.ndarray) -> list[Any]:
        rows = np.where(np.isnan(cells), None, cells).tolist()  # pyright: ignore
        return [row if any(each is not None for each in row) else None for row in rows]

    def shown(self, cells: np.ndarray) -> list[str]:
        return [_written(row) for row in self.values(cells)]

    def sliced(self, cells: Any) -> Cells | None:
        return None

    @property
    def typical(self) -> Any:
        return [scale.fill for scale, _ in self.scales[: self._length]]

    def subject(self, reason: Reason, *, alone: bool) -> str:
        return f"{self.name} = {_written(reason['value'])}"

    def measures(self, cells: np.ndarray, usual: list[str]) -> dict[str, Cells]:
        # NumPy keeps this generator's stream the same for ever.
        directions = np.random.RandomState(0).normal(size=(_DIRECTIONS, self._length))
        along = {f"place along direction {n}": cells @ each for n, each in enumerate(directions, 1)}
        return {"length": np.linalg.norm(cells, axis=1), "mean": cells.mean(axis=1), **along}


def _numbers(value: Any) -> np.ndarray | None:
    """From a list, or from one written as JSON or as NumPy prints it."""
    if isinstance(value, str):
        if not (text := tidy(value)).startswith("[") or not text.endswith("]"):
            return None
        parts = text[1:-1].lower().replace(",", " ").split()
        value = [None if part in MISSING or part == "none" else part for part in parts]
    with suppress(ValueError, TypeError, OverflowError):
        if (numbers := np.array(value, float)).ndim == 1:
            return numbers
    return None


def _written(numbers: list[Any] | None) -> str:
    return shortened(f"[{', '.join(map(cell_text, numbers[:8]))}]", 24) if numbers else "blank"
