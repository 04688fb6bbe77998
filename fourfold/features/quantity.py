"""What numbers and dates share: a cell has two readings, and the whole column chooses one."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np

from ..core.errors import listing
from ..files.cells import CellError, Coded, as_text, fold, shown, tidy
from ..files.numbers import BLANK, NEITHER, Reading, conventions_shown
from .column import Column, Conventions, is_code_name, is_whole, sample_of
from .feature import Feature, Json, Settled
from .scaling import Scale

MANY_VALUES = 12
ReadCell = Callable[[Any], Reading]


class Quantity(Feature):
    """Cells are float64, with NaN for a blank."""

    derived: ClassVar[dict[str, Callable[[np.ndarray], np.ndarray]]] = {}
    least_margin: ClassVar[float] = 0.0  # beyond training's range, within which a value is usual

    def __init__(self, column: Column, state: Json | None = None) -> None:
        super().__init__(column, state)
        amounts = self.state.get("amounts", [])
        self.scales = [(Scale(**each["scale"]), each["continuous"]) for each in amounts]
        parts = {"value": np.asarray, "blank": np.isnan} | self.derived
        self._parts = [parts[each["part"]] for each in amounts]
        if ends := self.state.get("range"):
            least, most = (self._from_json(ends[end]) for end in ("min", "max"))
            margin = max(most - least, self.least_margin)
            self.bounds = least - margin, most + margin

    def _from_json(self, value: Any) -> float:
        return value

    @classmethod
    def _with_convention(
        cls, column: Column, coded: Coded, readings: list[Reading], conventions: Conventions
    ) -> Column:
        raise NotImplementedError

    @classmethod
    def _with_units(cls, column: Column, readings: list[Reading]) -> Column:
        """Settled before the other conventions, since it says which cells are strays."""
        return column

    def _conformed(self, reading: Reading) -> Reading:
        """What the column's conventions make of a cell's own reading."""
        raise NotImplementedError

    def _allows(self, form: str) -> bool:
        return self.column.forms is None or form in self.column.forms

    def _convention(self, cell: Any) -> bool | None:
        """Whether training gives this cell the other reading, or None if it doesn't say."""
        raise NotImplementedError

    def _doubt(self, reading: Reading) -> str:
        raise NotImplementedError

    @staticmethod
    def _may_fit(coded: Coded, conventions: Conventions, read: ReadCell) -> bool:
        """A quick look at a sample, so that a million names aren't each tried as a number."""
        sample = [value for value in sample_of(coded) if fold(value) not in conventions.missing]
        filled = [reading for reading in map(read, sample) if reading is not BLANK]
        return bool(filled) and 2 * sum(reading.fits for reading in filled) > len(filled)

    @classmethod
    def _settle_cells(
        cls, column: Column, coded: Coded, conventions: Conventions, read: ReadCell, stated: bool
    ) -> Settled | None:
        """None if the column turns out to hold categories."""
        readings, counts = cls(column)._readings(coded.values, read), coded.counts()
        column = cls._with_units(column, readings)
        allowed = ("", column.unit, *column.multiples)
        if strays := [i for i, r in enumerate(readings) if not r.fits or r.unit not in allowed]:
            filled = sum(counts[i] for i, reading in enumerate(readings) if reading is not BLANK)
            share = counts[strays].sum() / filled
            amounts = len(readings) - len(strays)
            if not stated and amounts <= (4 if counts[strays].sum() == 1 else MANY_VALUES):
                return None
            words = sorted({fold(coded.values[i]) for i in strays})
            # A few words among many amounts are no categories, and may well mean something.
            are_words = len(words) <= 5 and not any(map(str.isdigit, "".join(words)))
            is_mixture = share >= 0.9 if are_words else share > 0.05
            if not stated and (
                is_mixture or (not are_words and _are_codes(column, readings, words))
            ):
                return None
            raise _stray_error(column, coded, strays)
        column = cls._with_convention(column, coded, readings, conventions)
        return column, cls(column)._chosen(coded, readings)

    def _readings(self, values: Iterable[Any], read: ReadCell) -> list[Reading]:
        if not (missing := self.column.missing):
            return [read(value) for value in values]
        return [BLANK if fold(value) in missing else read(value) for value in values]

    def _chosen(self, coded: Coded, readings: list[Reading]) -> np.ndarray:
        """Each cell's reading: as the column's other cells prove, or else as in training."""
        proven, values = conventions_shown(readings), []
        for code, reading in enumerate(map(self._conformed, readings)):
            if reading.form and not self._allows(reading.form):
                problem = f"differs from training's ({self.read_as(0)}). Write it in the same way."
                raise cell_error(self.column, coded, code, problem)
            value = reading.other if reading.usual is None else reading.usual
            if value is None or reading.unit not in ("", self.column.unit):
                raise self._refusal(coded, code, NEITHER)
            if reading.is_ambiguous:
                other = next(iter(proven)) if len(proven) == 1 else None
                if not proven:
                    other = self._convention(coded.values[code])
                if other is None:
                    raise self._refusal(coded, code, reading)
                value = reading.other if other else reading.usual
            values.append(value)
        return coded.spread(values, np.float64)

    def _refusal(self, coded: Coded, code: int, reading: Reading) -> CellError:
        wrong = f"is not a {self.column.type}. Correct it, or leave it blank."
        return cell_error(self.column, coded, code, self._doubt(reading) if reading.fits else wrong)

    def _fitted_amounts(self, cells: np.ndarray, parts: Iterable[str], draw_in: bool) -> Json:
        """The scales of the value and its derived `parts`, and the value's range."""
        blank = np.isnan(cells)
        filled = cells[~blank] if blank.any() else cells
        fitted = [("value", *Scale.choose(filled, draw_in=draw_in))]
        for part in parts:
            if np.ptp(values := self.derived[part](filled)) > 0:
                fitted.append((part, *Scale.choose(values, draw_in=draw_in)))
        if blank.any():
            fitted.append(("blank", Scale.of_indicator(float(blank.mean())), False))
        known = filled if len(filled) else np.zeros(1)
        median = np.median(known[:: len(known) // 50_000 + 1])
        ends = self.values(np.array([known.min(), known.max(), median]))
        return {
            "amounts": [{"part": p, "scale": asdict(s), "continuous": c} for p, s, c in fitted],
            "range": dict(zip(("min", "max", "median"), ends, strict=True)),
        }

    def amounts(self, cells: np.ndarray) -> Sequence[np.ndarray]:
        return [part(cells) for part in self._parts]

    def describe(self) -> Json:
        return super().describe() | self.state["range"]

    def in_training(self) -> str:
        return " to ".join(as_text(self.state["range"][end]) for end in ("min", "max"))

    def json_schema(self) -> Json:
        """The range is described and not enforced: a value outside it still gets an answer."""
        schema = super().json_schema() | {"examples": [self.state["range"]["median"]]}
        return schema | {
            "description": f"{schema['description']} In training, from {self.in_training()}."
        }

    @property
    def typical(self) -> Any:
        """The median, or a blank where most cells were."""
        scales = {each["part"]: each["scale"] for each in self.state["amounts"]}
        if "blank" in scales and scales["blank"]["mean"] > 0.5:
            return None
        ends = self.state["range"]
        return float(round(ends["median"])) if ends.get("integer") else ends["median"]


def cell_error(column: Column, coded: Coded, code: int, problem: str) -> CellError:
    cell = f"{shown(coded.values[code])} in column {column.name!r}"
    return CellError(column.name, f"{cell} {problem}", coded.first_row(code))


def disagreement(column: Column, coded: Coded, codes: list[int], what: str) -> CellError:
    first, second = sorted(codes, key=coded.first_row)[:2]
    problem = (
        f"differs in its {what} from {shown(coded.values[first])}. Write all of the column's cells "
        "in one way, or list it under data.drop."
    )
    return cell_error(column, coded, second, problem).mended_by("data.drop")


def forms_of(readings: list[Reading]) -> dict[str, int]:
    """Each form that the cells have, and a cell that has it. A bare 0 suits any form."""
    return {
        each.form: code
        for code, each in reversed([*enumerate(readings)])
        if each.form or (each is not BLANK and (each.usual or each.other))
    }


def proven_or(usual: bool | None, readings: list[Reading]) -> tuple[bool | None, int | None]:
    """The convention that the cells prove, or else `usual`, and a cell that still needs one."""
    proven = conventions_shown(readings)
    other = proven.pop() if len(proven) == 1 else usual
    unsure = (code for code, reading in enumerate(readings) if reading.is_ambiguous)
    return other, next(unsure, None) if other is None else None


def _are_codes(column: Column, readings: list[Reading], strays: list[str]) -> bool:
    """Numbers among other codes, as invoices such as C536379 and diagnoses such as V27 are."""
    if len(strays) > 1 and all(re.fullmatch(r"[a-z]{1,2}[0-9][0-9.]*", cell) for cell in strays):
        return True
    whole = column.type == "number" and is_whole(np.array([r.usual or 0 for r in readings], float))
    return whole and (len(strays) > 10 or is_code_name(column.name))


def _stray_error(column: Column, coded: Coded, strays: list[int]) -> CellError:
    first = min(strays[:100], key=coded.first_row)
    others = [coded.values[index] for index in strays if index != first]
    also = f", nor are {listing(map(tidy, others), 3)}" if others else ""
    problem = (
        f"is not a {column.type}{also}. Correct it, list it under data.missing, make the column a "
        "category under data.types, or list the column under data.drop."
    )
    error = cell_error(column, coded, first, problem)
    return error.mended_by("data.missing", "data.types", "data.drop")
