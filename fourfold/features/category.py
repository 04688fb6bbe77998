"""A column of categories, or of yes and no. Cells are coded, with None for a blank."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from ..core.wording import code_spans
from ..files.cells import (
    MISSING,
    MISSING_AMOUNT,
    TRUTHS,
    Cells,
    Coded,
    as_coded,
    as_text,
    fold,
    tidy,
)
from .column import Column, Conventions
from .feature import Feature, Json, Lesson, Settled
from .scaling import standardised

MOST_ONE_HOT = 32
_MOST_LEVELS = 50_000
_MOST_REMEMBERED = 200_000
_MOST_LINEAR_WEIGHTS = 4_000_000
_MOST_COMPARED = 10_000
_TYPICAL_SHARE = 0.1
_ANY_OTHER = "(any other)"
_DIGITS = re.compile(r"(-?)([0-9]{1,40})(?:\.([0-9]{0,40}))?")


class Category(Feature):
    """The last id stands for all rare and unseen values."""

    control = "choice"
    in_sql = "nullif({}::VARCHAR, '')"
    json_types = ("string", "number", "boolean")

    def __init__(self, column: Column, state: Json | None = None) -> None:
        super().__init__(column, state)
        # Of training's spellings, which most cells have.
        self._keys: dict[str | None, str | None] = {}
        self._spelt: dict[str | None, str | None] = {}
        if not state:
            return
        names, rare_share = state["names"], state["rare_share"]
        self._keys = {name: self.key(name) for name in names}
        self._spelt = {key: name for name, key in self._keys.items()}
        self._index = {self._keys[name]: index for index, name in enumerate(names)}
        self._rare = {mark: level for level, mark in enumerate(state["rare"], len(names) + 1)}
        self._categories = [name for name in names if name is not None]
        self.id_count, self.is_embedded = len(names) + 1, len(names) > MOST_ONE_HOT
        if levels := state.get("levels"):
            self.array_sizes = {"levels": levels}
        if not self.is_embedded:
            shares = [*state["shares"], rare_share] if rare_share else state["shares"]
            # Two levels need only one indicator, and a value never seen is as the average row.
            table = standardised(np.eye(len(shares)), shares)[:, int(len(shares) == 2) :]
            self._one_hot = np.pad(table, ((0, self.id_count - len(table)), (0, 0)))
            self.indicator_count = table.shape[1]

    @classmethod
    def settle(
        cls, column: Column, cells: Cells, conventions: Conventions, *, stated: bool
    ) -> Settled | None:
        coded = as_coded(cells)
        if len(coded.values) <= _MOST_COMPARED:
            spellings = {tidy(value) for value in coded.values}
            short = Counter(cls(column).key(text) for text in spellings if len(text) <= 3)
            clashes = [key for key, n in short.items() if n > 1 and key not in (None, *TRUTHS)]
            if len(clashes) >= 3 and len(short) > 8:  # codes such as a, A, b and B
                column = replace(column, verbatim=True)
        column = replace(column, padded=_padding_differs(coded), literal=_literal(column, coded))
        return column, merge_spellings(coded, list(map(cls(column).key, coded.values)))

    def key(self, value: Any) -> str | None:
        """What all spellings of one category share, or None for a blank."""
        if type(value) is str and value in self._keys:
            return self._keys[value]
        folded = fold(value)
        if folded in MISSING or folded in self.column.missing:
            return folded if tidy(value) in self.column.literal else None
        if self.column.verbatim:
            return tidy(value)
        if number := _DIGITS.fullmatch(folded):  # spreadsheets and pandas add and drop zeros
            sign, whole, fraction = number.groups("")
            whole = whole if self.column.padded else int(whole)
            return f"{sign}{whole}.{fraction.rstrip('0')}".removesuffix(".")
        return folded.removesuffix(".") if len(folded) > 2 else folded

    def read_as(self, distinct: int) -> str:
        return f"category, {distinct:,} values"

    def read(self, cells: Cells) -> Coded:
        coded = as_coded(cells)
        return Coded(coded.codes, [None if self.key(v) is None else tidy(v) for v in coded.values])

    def for_sql(self, cells: Coded) -> np.ndarray:
        """In training's spelling, so that `city = 'Oslo'` holds for OSLO too."""
        return cells.spread([self._spelt.get(self.key(v), v) or "" for v in cells.values], object)

    def fit(self, lesson: Lesson) -> Json:
        """The categories with an input of their own, commonest first."""
        cells: Coded = lesson.cells(1)
        counts = dict(zip(cells.values, cells.counts().tolist(), strict=True))
        names, rare = sorted(counts, key=lambda name: (-counts[name], name or "")), []
        if is_many := len(names) > MOST_ONE_HOT:
            fewest = 3 if len(cells) < 2000 else 5
            kept = min(sum(counts[name] >= fewest for name in names), _MOST_LEVELS)
            names, rare = names[:kept], names[kept:]
        keys = map(self.key, rare[:_MOST_REMEMBERED])
        marks = sorted({_fingerprint(key) for key in keys if key is not None})
        # A linear model can learn from a value in one row, which a network would only memorise.
        has_room = len(marks) * lesson.outputs <= _MOST_LINEAR_WEIGHTS
        return {
            "levels": (1 + len(names) + len(marks) * has_room) * (is_many and lesson.plan.ngrams),
            "names": names,
            "shares": [counts[name] / len(cells) for name in names],
            "rare_share": sum(counts[name] for name in rare) / len(cells),
            "rare": marks,
        }

    def ids(self, cells: Coded) -> np.ndarray:
        other = self.id_count - 1
        return cells.spread([self._index.get(self.key(v), other) for v in cells.values], np.int32)

    def indicators(self, cells: Coded) -> tuple[np.ndarray, np.ndarray]:
        return self._one_hot, self.ids(cells)

    def arrays(self, cells: Coded) -> dict[str, np.ndarray]:
        levels = cells.spread([self._level(self.key(v)) for v in cells.values], np.int32)
        return {"levels": np.where(levels < self.array_sizes["levels"], levels, 0)[:, None]}

    def _level(self, key: str | None) -> int:
        if key in self._index:
            return self._index[key] + 1
        return 0 if key is None else self._rare.get(_fingerprint(key), 0)

    def unseen(self, cells: Coded) -> int:
        is_new = [key is not None and not self._level(key) for key in map(self.key, cells.values)]
        return int(cells.counts()[np.array(is_new)].sum()) if any(is_new) else 0

    def describe(self) -> Json:
        return super().describe() | {"categories": self._categories}

    def in_training(self) -> str:
        return code_spans(self._categories)

    def json_schema(self) -> Json:
        schema = super().json_schema() | {"examples": self._categories[:20]}
        new = "One that training never saw gets an answer, and is counted in `unseen`."
        return schema | {"description": f"{schema['description']} {new}"}

    @property
    def typical(self) -> Any:
        """The commonest cell, which may be a blank. If that is rare too, one that says nothing."""
        names, shares = self.state["names"], self.state["shares"]
        if names and shares[0] >= _TYPICAL_SHARE:
            return names[0]
        # Where training had no blank, a blank reads as a category that it never saw.
        return _ANY_OTHER if None in names else None


class Boolean(Category):
    control = "switch"
    in_sql = "try_cast({}::VARCHAR AS BOOLEAN)"

    @classmethod
    def settle(
        cls, column: Column, cells: Cells, conventions: Conventions, *, stated: bool
    ) -> Settled | None:
        values, blanks = as_coded(cells).values, MISSING.union(column.missing)
        fits = all(fold(value) in TRUTHS or fold(value) in blanks for value in values)
        if stated or (fits and set(map(fold, values)) - blanks - {"f", "n", "0", "1"}):
            return super().settle(column, cells, conventions, stated=stated)
        return None

    def key(self, value: Any) -> str | None:
        return (key := super().key(value)) and TRUTHS.get(key, key)

    def for_sql(self, cells: Coded) -> np.ndarray:
        return cells.spread([self.key(value) or "" for value in cells.values], object)

    def read_as(self, distinct: int) -> str:
        return "boolean"


def _padding_differs(coded: Coded) -> bool:
    """Whether two cells differ only in leading zeros, as the codes 042 and 0042 do."""
    codes = {text for value in coded.values if (text := as_text(value).strip()).isdecimal()}
    return len({code.lstrip("0") for code in codes}) < len(codes)


def _literal(column: Column, coded: Coded) -> list[str]:
    """NA is a category among codes such as EU, or where the column has blanks as well."""
    found = [text for text in ("NA", "Na") if text in coded.values and "na" not in column.missing]
    texts = {tidy(value) for value in coded.values} if found else set()
    names = [text for text in texts if fold(text) not in MISSING_AMOUNT]
    if set(map(fold, names)) <= TRUTHS.keys():
        return []
    shapes = {"NA": "[A-Z]{2,5}", "Na": "[A-Z][a-z]?"}
    return [
        each
        for each in found
        if "" in texts or 2 * sum(bool(re.fullmatch(shapes[each], n)) for n in names) > len(names)
    ]


def merge_spellings(coded: Coded, keys: list[str | None]) -> Coded:
    """Each category under its commonest spelling, in an order of their own."""
    tallies: Counter[tuple[str, str]] = Counter()
    has_blanks = False
    for key, value, count in zip(keys, coded.values, coded.counts().tolist(), strict=True):
        has_blanks |= key is None and count > 0
        if key is not None and count:
            tallies[key, tidy(value)] += count
    commonest: dict[str, str] = {}
    for key, spelling in sorted(tallies, key=lambda pair: (pair[0], -tallies[pair], pair[1])):
        commonest.setdefault(key, spelling)
    order: dict[str | None, int] = {key: code for code, key in enumerate(commonest)}
    codes = coded.spread([order.get(key, len(order)) for key in keys], np.int32)
    return Coded(codes, [*commonest.values(), *[None] * has_blanks])


def _fingerprint(key: str) -> int:
    """Marks a rare category as seen, without keeping what may be a person's name."""
    return crc32(key.encode(errors="replace"))
