"""Learning a table's encoding from its training rows. `table.py` applies the resulting state."""

from collections import Counter
from itertools import combinations
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np

from ..cells import Coded, category_key
from ..dataset import Dataset
from ..dates import iso_date
from ..schema import Column
from ..texts import tokenize
from .calendar import DATE_PARTS
from .scaling import Scale

if TYPE_CHECKING:
    from ...params.encode import EncodeSettings

MOST_ONE_HOT = 32
_MOST_LEVELS = 50_000
_MOST_REMEMBERED = 200_000
_FEW_VALUES = 12
_CROSSED_COLUMNS = 8
_WORDS = 128
_SAMPLE_ROWS = 20_000


def fingerprint(key: str) -> int:
    """Marks a rare category as seen, without keeping what may be a person's name."""
    return crc32(key.encode(errors="replace"))


def fit_table(dataset: Dataset, rows: np.ndarray, settings: "EncodeSettings") -> dict[str, Any]:
    state: dict[str, Any] = {"amounts": [], "levels": {}, "words": {}, "ranges": {}, "crosses": []}
    step = len(rows) // _SAMPLE_ROWS + 1
    goals = _goals(dataset, rows[::step])
    discrete: dict[str, tuple[float, int, list[float] | None]] = {}
    for index, column in enumerate(dataset.schema.columns):
        cells, name = dataset.column(index, rows), column.name
        if column.type == "text":
            state["words"][name] = _telling_words(cells[::step], goals)
        elif isinstance(cells, Coded):
            state["levels"][name] = levels = _levels(column, cells)
            if settings.crosses and len(cells.values) <= MOST_ONE_HOT:
                size = len(levels["names"]) + 1
                discrete[name] = (_association(cells.codes[::step], goals), size, None)
        else:
            amounts, state["ranges"][name] = _amounts(column, cells, settings.outliers == "clip")
            state["amounts"] += amounts
            if settings.crosses and column.type == "number":
                values, codes = np.unique(cells[::step], return_inverse=True)
                if 1 < len(filled := values[~np.isnan(values)].tolist()) <= _FEW_VALUES:
                    discrete[name] = (_association(codes, goals), len(filled) + 1, filled)
    state["amounts"].sort(key=lambda amount: not amount["continuous"])
    strongest = sorted(discrete, key=lambda name: -discrete[name][0])[:_CROSSED_COLUMNS]
    state["steps"] = {name: discrete[name][2] for name in strongest if discrete[name][2]}
    state["crosses"] = [
        [first, second]
        for first, second in combinations(strongest, 2)
        if discrete[first][1] * discrete[second][1] * 5 <= len(rows)
    ]
    return state


def _amounts(
    column: Column, cells: np.ndarray, draw_in: bool
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The features that come from a number or a date, and its range."""
    blank = np.isnan(cells)
    filled = cells[~blank] if blank.any() else cells
    low, high = (float(filled.min()), float(filled.max())) if len(filled) else (0.0, 0.0)
    parts = {"value": filled}
    if column.type == "date":
        parts |= {
            name: values
            for name, (part, span) in DATE_PARTS.items()
            if high - low > span and np.ptp(values := part(filled)) > 0
        }
    amounts = []
    for part, values in parts.items():
        least, most = (low, high) if part == "value" else (values.min(), values.max())
        continuous = any(((v != least) & (v != most)).any() for v in (values[:100], values))
        if continuous or least == most:
            scale = Scale.fit(values, draw_in=draw_in)
        else:
            scale = Scale.of_indicator(float(np.mean(values == most)), float(least), float(most))
        amounts.append((part, scale, continuous))
    if blank.any():
        amounts.append(("blank", Scale.of_indicator(float(blank.mean())), False))
    median = float(np.median(filled[:: len(filled) // 50_000 + 1])) if len(filled) else 0.0
    span: dict[str, Any] = {"min": low, "max": high, "median": median}
    if column.type == "date":
        span = {key: iso_date(value) for key, value in span.items()}
    else:
        span["integer"] = all((v == np.floor(v)).all() for v in (filled[:100], filled))
    return [
        {"column": column.name, "part": part, "scale": scale.to_json(), "continuous": bool(flag)}
        for part, scale, flag in amounts
    ], span


def _levels(column: Column, cells: Coded) -> dict[str, Any]:
    """The categories with an input of their own, commonest first. None is the blank."""
    counts = dict(zip(cells.values, cells.counts().tolist(), strict=True))
    names = sorted(counts, key=lambda name: (-counts[name], name or ""))
    rare: list[str] = []
    if len(names) > MOST_ONE_HOT:
        fewest = 3 if len(cells) < 2000 else 5
        kept = min(sum(counts[name] >= fewest for name in names), _MOST_LEVELS)
        names, rare = names[:kept], names[kept:]
    keys = [category_key(name, column) for name in rare[:_MOST_REMEMBERED]]
    return {
        "names": names,
        "shares": [counts[name] / len(cells) for name in names],
        "rare_share": sum(counts[name] for name in rare) / len(cells),
        "rare": sorted({fingerprint(key) for key in keys if key is not None}),
    }


def _goals(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """The target as standardised columns, for ranking columns and words by what they tell."""
    targets = dataset.targets[rows]
    if dataset.schema.classes:
        goals = (targets[:, None] == np.argsort(-np.bincount(targets), kind="stable")[:50]) * 1.0
    else:
        goals = np.searchsorted(np.sort(targets), targets)[:, None] * 1.0
    return (goals - goals.mean(axis=0)) / np.maximum(goals.std(axis=0), 1e-9)


def _association(codes: np.ndarray, goals: np.ndarray) -> float:
    sizes = np.maximum(np.bincount(codes), 1)
    explained = sum((np.bincount(codes, goal) ** 2 / sizes).sum() for goal in goals.T)
    return round(float(explained - len(sizes) * goals.shape[1]), 6)  # less what chance explains


def _telling_words(texts: Coded, goals: np.ndarray) -> dict[str, float]:
    """The words of a text column that go most with the target, and each one's share of rows."""
    bags = texts.spread([set(tokenize(text)) for text in texts.values], object).tolist()
    counts = Counter(word for bag in bags for word in bag)
    sums = {word: np.zeros(goals.shape[1]) for word, n in counts.items() if 5 <= n < len(bags)}
    for bag, goal in zip(bags, goals, strict=True):
        for word in sums.keys() & bag:
            sums[word] += goal
    strength = {
        word: round(float((total**2).sum()) / (counts[word] * (1 - counts[word] / len(bags))), 6)
        for word, total in sums.items()
    }
    most = min(_WORDS, max(8, len(bags) // 20))
    best = sorted(strength, key=lambda word: (-strength[word], word))[:most]
    return {word: counts[word] / len(bags) for word in best}
