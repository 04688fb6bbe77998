"""Tables as standardised features, ids of large categories, and ids of crossed ones."""

from typing import Any

import numpy as np

from ...examples import Inputs
from ..cells import Coded, category_key
from ..schema import Column, Schema
from ..texts import tokenize
from .calendar import DATE_PARTS
from .columnar import ColumnarEncoder
from .scaling import Scale, Scaler
from .table_fit import MOST_ONE_HOT, fingerprint, fit_table

_BLOCK_VALUES = 1 << 16  # what stays in the CPU's cache


class _Levels:
    """One category column. The last index stands for all rare and unseen values."""

    def __init__(self, column: Column, state: dict[str, Any]) -> None:
        self.column = column
        names, shares = state["names"], state["shares"]
        self.index = {category_key(name, column): index for index, name in enumerate(names)}
        self.size = len(names) + 1
        self.rare = frozenset(state["rare"])
        self.one_hot = None
        if len(names) <= MOST_ONE_HOT:
            has_rare = state["rare_share"] > 0
            self.one_hot = _one_hot([*shares, state["rare_share"]] if has_rare else shares)
            if not has_rare:  # a value never seen is as the average row
                self.one_hot = np.pad(self.one_hot, ((0, 1), (0, 0)))

    def indices(self, cells: Coded) -> np.ndarray:
        keys = [category_key(value, self.column) for value in cells.values]
        return cells.spread([self.index.get(key, self.size - 1) for key in keys], np.int32)

    def count_unseen(self, cells: Coded) -> int:
        keys = [category_key(value, self.column) for value in cells.values]
        unseen = [
            key is not None and key not in self.index and fingerprint(key) not in self.rare
            for key in keys
        ]
        return int(cells.counts()[np.array(unseen, bool)].sum())


def _standardised(indicators: np.ndarray, shares: list[float]) -> np.ndarray:
    scales = [Scale.of_indicator(share) for share in shares]
    centred = indicators - np.array([scale.mean for scale in scales])
    return (centred / np.array([scale.deviation for scale in scales])).astype(np.float32)


def _one_hot(shares: list[float]) -> np.ndarray:
    """Each level's features. Two levels need only one."""
    table = _standardised(np.eye(len(shares)), shares)
    return np.ascontiguousarray(table[:, 1:]) if len(shares) == 2 else table


class TableEncoder(ColumnarEncoder):
    fit = staticmethod(fit_table)

    def __init__(self, schema: Schema, state: dict[str, Any]) -> None:
        super().__init__(schema)
        self._state = state
        self._amounts = [(amount["column"], amount["part"]) for amount in state["amounts"]]
        self._scaler = Scaler([Scale(**amount["scale"]) for amount in state["amounts"]])
        self._levels = {
            column.name: _Levels(column, state["levels"][column.name])
            for column in schema.columns
            if column.name in state["levels"]
        }
        self._one_hot = {n: lv.one_hot for n, lv in self._levels.items() if lv.one_hot is not None}
        self._embedded = [name for name in self._levels if name not in self._one_hot]
        self._steps = {name: np.array(values) for name, values in state["steps"].items()}
        self._size = {name: levels.size for name, levels in self._levels.items()}
        self._size |= {name: len(values) + 1 for name, values in self._steps.items()}
        self._category_starts = np.cumsum([0, *(self._size[name] for name in self._embedded)])
        self._crossed = list(dict.fromkeys(name for pair in state["crosses"] for name in pair))
        pairs = [[self._crossed.index(name) for name in pair] for pair in state["crosses"]]
        self._pairs = np.array(pairs, np.intp).reshape(-1, 2).T
        sizes = np.array([self._size[name] for name in self._crossed], np.int32)[self._pairs]
        self._second_sizes, self._cross_starts = sizes[1], np.cumsum([0, *sizes.prod(axis=0)])
        widths = [table.shape[1] for table in self._one_hot.values()]
        features = len(self._amounts) + sum(widths) + sum(map(len, state["words"].values()))
        self.sizes: dict[str, Any] = {
            # A network needs some input, even if no word of a lone text column recurs.
            "features": features or int(not self._embedded),
            "numbers": sum(amount["continuous"] for amount in state["amounts"]),
            "categories": len(self._embedded),
            "category_ids": int(self._category_starts[-1]),
            "crosses": len(pairs),
            "cross_ids": int(self._cross_starts[-1]),
        }
        self.chunk_rows = max(256, (1 << 22) // (features + len(schema.columns)))

    def encode(self, typed: Any) -> Inputs:
        count = len(typed[self.columns[0].name])
        indices = {name: levels.indices(typed[name]) for name, levels in self._levels.items()}
        inputs = {}
        if self.sizes["features"]:
            inputs["features"] = self._features(typed, indices, count)
        if self._embedded:
            ids = np.array([indices[name] for name in self._embedded]).T
            inputs["categories"] = np.ascontiguousarray(ids + self._category_starts[:-1], np.int32)
        if self._crossed:
            for name, steps in self._steps.items():
                nearest = np.minimum(steps.searchsorted(typed[name]), len(steps) - 1)
                indices[name] = np.where(steps[nearest] == typed[name], nearest, len(steps))
            first, second = np.array([indices[name] for name in self._crossed])[self._pairs]
            ids = first.T * self._second_sizes + second.T + self._cross_starts[:-1]
            inputs["crosses"] = np.ascontiguousarray(ids, np.int32)
        return inputs

    def _features(self, typed: Any, indices: dict[str, np.ndarray], count: int) -> np.ndarray:
        features = np.zeros((count, self.sizes["features"]), np.float32)
        amounts = [_part(typed[name], part) for name, part in self._amounts]
        tables = [(table, indices[name]) for name, table in self._one_hot.items()]
        tables += [
            (_word_features(typed[name], words), typed[name].codes)
            for name, words in self._state["words"].items()
        ]
        step = max(256, _BLOCK_VALUES // features.shape[1])
        for start in range(0, count, step):
            rows, left = slice(start, start + step), len(amounts)
            if amounts:
                block = np.array([values[rows] for values in amounts], np.float64)
                features[rows, :left] = self._scaler(block).T
            for table, codes in tables:
                features[rows, left : left + table.shape[1]] = table.take(codes[rows], axis=0)
                left += table.shape[1]
        return features

    def unseen(self, typed: Any) -> dict[str, int]:
        counts = {name: levels.count_unseen(typed[name]) for name, levels in self._levels.items()}
        return {name: count for name, count in counts.items() if count}

    def describe(self) -> list[dict[str, Any]]:
        entries = []
        for column in self.columns:
            entry: dict[str, Any] = {"name": column.name, "type": column.type}
            if levels := self._state["levels"].get(column.name):
                entry["categories"] = [name for name in levels["names"] if name is not None]
            entries.append(entry | self._state["ranges"].get(column.name, {}))
        return entries


def _part(values: np.ndarray, part: str) -> np.ndarray:
    if part == "value":
        return values
    return np.isnan(values) if part == "blank" else DATE_PARTS[part][0](values)


def _word_features(texts: Coded, words: dict[str, float]) -> np.ndarray:
    bags = [set(tokenize(text or "")) for text in texts.values]
    present = np.array([[word in bag for word in words] for bag in bags], np.float32)
    return _standardised(present.reshape(len(bags), len(words)), list(words.values()))
