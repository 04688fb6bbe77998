"""The columns beside the target, as numbers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.arrays import blocks
from ..core.hashing import mix
from ..data.encoder import Encoder
from ..data.rows import Rows
from ..features.date import Date
from .design import Design

ROLES = ("known", "past", "fixed")
_CODE_BITS = np.arange(8, dtype=np.uint64)
_LARGEST = 6.0  # standard deviations


@dataclass(frozen=True)
class Covariates:
    """A row for each of the user's, and then one of zeros for the steps that have none."""

    known: np.ndarray
    past: np.ndarray
    fixed: np.ndarray

    def save(self, folder: Path) -> None:
        for role in ROLES:
            np.save(folder / f"{role}.npy", getattr(self, role))

    @classmethod
    def open(cls, folder: Path) -> Covariates:
        return cls(*(np.asarray(np.load(folder / f"{role}.npy", mmap_mode="r")) for role in ROLES))


class CovariateEncoder:
    def __init__(self, encoder: Encoder, design: Design) -> None:
        self._encoders = [
            Encoder([encoder.by_name[name] for name in names], [], encoder.form, [])
            for names in (design.subject.known, design.past, design.fixed)
        ]

    def __call__(self, rows: Rows) -> Covariates:
        return Covariates(*(_encoded(encoder, rows) for encoder in self._encoders))

    def unseen(self, rows: Rows) -> dict[str, int]:
        return {name: n for each in self._encoders for name, n in each.unseen(rows).items()}


def _encoded(encoder: Encoder, rows: Rows) -> np.ndarray:
    layout = encoder.layout
    width = layout.features + layout.categories * len(_CODE_BITS) if encoder.features else 0
    matrix = np.zeros((len(rows) + 1, width), np.float32)
    own = Rows({feature.name: rows[feature.name] for feature in encoder.features})
    many = [feature for feature in encoder.features if feature.is_embedded]
    for block in blocks(len(rows), encoder.chunk_rows) if width else ():
        chunk = own.take(np.arange(block.start, block.stop))
        codes = [_codes(each.id_count)[each.ids(chunk[each.name])] for each in many]
        numbers = [encoder.transform(chunk)["features"]] if layout.features else []
        matrix[block] = np.hstack([*numbers, *codes])
    return matrix.clip(-_LARGEST, _LARGEST, out=matrix)


def _codes(count: int) -> np.ndarray:
    """A few signs for each of many categories, which trees and networks can both tell apart."""
    codes = (mix(np.arange(1, count + 1, dtype=np.uint64))[:, None] >> _CODE_BITS & 1) - 0.5
    codes[-1] = 0  # rare and new ones
    return codes


def calendar_of(design: Design, ticks: np.ndarray) -> np.ndarray:
    """(ticks, parts), each within about 1 of 0."""
    seconds = design.subject.clock.times(ticks)
    ranges = {"time of day": 86_400, "weekday": 6, "day of month": 30, "time of year": 31_557_600}
    parts = [
        2 * Date.derived[part](seconds) / ranges[part] - 1
        if part in ranges
        else Date.derived[part](seconds)
        for part in design.calendar
    ]
    return np.array(parts, np.float32).reshape(len(parts), len(ticks)).T
