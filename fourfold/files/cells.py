"""Single cells: how they are spelt, when two are the same, and when one is missing."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import FourfoldError
from ..core.hashing import digest
from . import limits
from .texts import Texts

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
MISSING = frozenset({"", "na", "n/a", "nan", "null", "<na>", "nat", "\\n", "?"}).union(
    _SPREADSHEET_ERRORS
)
# Among categories these may mean something. Among numbers and dates they can't.
MISSING_AMOUNT = MISSING.union(
    ("none", "nil", "unknown", "missing", "n.a.", "-", "--", "---", ".", "..", "..."),
    ("not available", "not applicable", "not known", "not stated", "not recorded", "no data"),
    ("no answer", "refused", "don't know", "undefined", "unk", "tbd", "n.a", "n/d", "#na"),
    ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"),
    ("0000-00-00", "0000-00-00 00:00:00"),
)
TRUTHS: dict[str, str] = {
    **dict.fromkeys(("true", "yes", "t", "y", "1"), "true"),
    **dict.fromkeys(("false", "no", "f", "n", "0"), "false"),
}

# Terminal colours, control characters, zero-width spaces and halves of surrogate pairs.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0-\x08\x0e-\x1b\x7f\xad\u200b\ufeff\ud800-\udfff]")
_TYPESET = re.compile("[\u2018\u2019\u201c\u201d\u2010-\u2015\u2212]")
_TYPED = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
_CONTAINERS = (list, dict, set, tuple, np.ndarray)
_NOISE_BITS = np.uint64(10)


class CellError(FourfoldError):
    """A cell that can't be read. `row` counts from 0 within the batch."""

    def __init__(self, field: str, problem: str, row: int | None = None, place: str = "") -> None:
        super().__init__(field, problem, row, place)
        self.field = field
        self.problem = problem
        self.row = row
        self.place = place or ("" if row is None else f"Row {row + 1}")

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}" if self.place else self.problem

    def at(self, place: str) -> CellError:
        return CellError(self.field, self.problem, self.row, place).mended_by(*self.remedies)


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values and each row's index into them, so each is read once."""

    codes: np.ndarray
    values: Sequence[Any]

    @classmethod
    def of(cls, cells: Sequence[Any]) -> Coded:
        index: dict[Any, int] = {}
        codes = [index.setdefault(cell, len(index)) for cell in cells]
        return cls(np.array(codes, np.int32), list(index))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Coded:
        """Some rows, without the values that none of them holds."""
        codes, values = self.codes[rows], self.values
        if len(values) < 100 and np.bincount(codes[:2000], minlength=len(values)).all():
            return Coded(codes, values)
        if len(codes) * 16 < len(values):
            places, codes = np.unique(codes, return_inverse=True)
        elif (used := np.bincount(codes, minlength=len(values)) > 0).all():
            return Coded(codes, values)
        else:
            places, codes = np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[codes]
        kept = values[places] if isinstance(values, Texts) else [values[i] for i in places.tolist()]
        return Coded(codes.astype(np.int32, copy=False), kept)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values))

    def spread(self, per_value: Any, dtype: Any) -> np.ndarray:
        """One entry for each row, from one for each distinct value."""
        return np.asarray(per_value, dtype).take(self.codes, axis=0)

    def tolist(self) -> list[Any]:
        return [self.values[code] for code in self.codes.tolist()]

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


# A column before or after reading: numbers or datetime64 in an array, and anything else coded.
Cells = np.ndarray | Coded


def as_coded(cells: Cells) -> Coded:
    if isinstance(cells, Coded):
        return cells
    values = np.unique(cells)
    codes = values.searchsorted(cells)
    if values.dtype.kind == "M":
        values = values.astype("datetime64[us]")
    return Coded(codes.astype(np.int32), values.tolist())


def code_cells(name: str, cells: Sequence[Any]) -> Coded:
    for row, cell in enumerate(cells):
        if isinstance(cell, _CONTAINERS):
            problem = f"Column {name!r} holds a {type(cell).__name__}. Give it a single value."
            raise CellError(name, problem, row)
    return Coded.of(cells)


def flatten(record: Mapping[str, Any], prefix: str = "", depth: int = 1) -> dict[str, Any]:
    """Name the fields of nested objects as `outer.inner`."""
    limits.check(depth, limits.JSON_DEPTH, "A row", "levels of nesting", "Flatten it.")
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= flatten(value, f"{prefix}{key}.", depth + 1)
        else:
            cells[f"{prefix}{key}"] = value
    return cells


def distinct_values(cells: Cells) -> int:
    if isinstance(cells, Coded):
        return sum(bool(as_text(value).strip()) for value in cells.values)
    ordered = np.sort(cells)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))


def cell_hashes(cells: Cells) -> np.ndarray:
    if not isinstance(cells, np.ndarray):
        texts = (fold_letters(as_text(value)).encode(errors="replace") for value in cells.values)
        hashes = (digest(text.translate(None, b" \t\r\n")) for text in texts)
        return cells.spread(np.fromiter(hashes, np.uint64, len(cells.values)), np.uint64)
    numbers = cells + 0.0  # a copy, with -0 as 0
    numbers[np.isnan(numbers)] = np.nan
    # Parsers round a long decimal's last bits differently.
    bits = numbers.view(np.uint64)
    bits += np.uint64(1) << (_NOISE_BITS - np.uint64(1))
    bits >>= _NOISE_BITS
    return bits


def as_text(value: Any) -> str:
    """A cell of any type as a text file would hold it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = str(value)
    return "" if text in ("<NA>", "NaT") else text


def visible(text: str) -> str:
    return text if text.isprintable() else _INVISIBLE.sub("", text)


def tidy(value: Any) -> str:
    """What a person sees of a cell."""
    return " ".join(unicodedata.normalize("NFC", visible(as_text(value))).split())


def fold_letters(text: str) -> str:
    """Remove the differences of letter case, width and typesetting."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return _TYPESET.sub(lambda match: _TYPED.get(match[0], "-"), folded)


def fold(value: Any) -> str:
    return fold_letters(tidy(value))


def find_name(name: str, names: Iterable[Any]) -> Any | None:
    """The column called `name`, allowing for letter case and stray spaces."""
    candidates = list(names)
    if name in candidates:
        return name
    folded = fold(name)
    return next((candidate for candidate in candidates if fold(candidate) == folded), None)


def shown(value: Any) -> str:
    """A cell for a message: quoted, short, and with no control characters."""
    text = as_text(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")
