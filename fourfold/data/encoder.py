"""From rows to a network's inputs, in the same way at training and at prediction."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..core.arrays import RowWriter, widen
from ..core.disk import read_json, write_json
from ..core.threads import in_order, suits_threads
from ..features import feature_of, settle_column
from ..features.category import MOST_ONE_HOT
from ..features.column import AS_COMPUTED, Column
from ..features.feature import Feature, Lesson
from ..features.scaling import Scaler
from ..files.places import FileForm
from ..pretrained.folders import Embedders, Locate, described, opened
from ..targets import target_from_json, target_to_json
from ..targets.target import Target
from .dataset import Dataset, chunk_rows
from .derivation import Derivation
from .examples import Examples, Inputs, Layout, goals_of, is_padded
from .rows import Rows, read_rows, take_cells

if TYPE_CHECKING:
    from ..params.encode import EncodePlan, EncodeSettings

_BLOCK_VALUES = 1 << 16  # what stays in the CPU's cache
_SAMPLE_ROWS = 20_000
_CROSSED_COLUMNS = 8


class Encoder:
    """It gathers what the fitted features give into the inputs that `Layout` lists.

    `features` are the columns that callers send, and `derived` those that it computes from them.
    """

    def __init__(
        self,
        features: list[Feature],
        targets: list[Target],
        form: FileForm,
        crosses: list[Any],
        derivation: Derivation | None = None,
    ) -> None:
        """Here `features` has both."""
        self.targets, self.form, self._crosses = targets, form, crosses
        self.by_name = {feature.name: feature for feature in features}
        self.derivation = derivation or Derivation()
        self.derived = [self.by_name[column.name] for column in self.derivation.columns]
        self.features = [feature for feature in features if feature not in self.derived]
        features = [each for each in features if each.name not in self.derivation.only_sources]
        self._watched = [feature for feature in features if feature not in self.derived]
        self.embedders = {each.column.type: each.embedder for each in features if each.embedder}
        self._scaled = [feature for feature in features if feature.scales]
        scales = [scale for feature in self._scaled for scale in feature.scales]
        self._order = sorted(range(len(scales)), key=lambda place: not scales[place][1])
        self._scaler = Scaler([scales[place][0] for place in self._order])
        indicated = [feature for feature in features if feature.indicator_count]
        self._indicated = sorted(indicated, key=lambda feature: feature.has_parts)
        self._embedded = [feature for feature in features if feature.is_embedded]
        self._bounded = {each.name: each.bounds for each in self.features if each.bounds}
        self._bounds = np.reshape([*self._bounded.values()], (-1, 2)).T[:, :, None]
        self._category_starts = np.cumsum([0, *(each.id_count for each in self._embedded)])

        crossed = list(dict.fromkeys(name for pair in crosses for name in pair))
        self._crossed = [self.by_name[name] for name in crossed]
        pairs = [[crossed.index(name) for name in pair] for pair in crosses]
        self._pairs = np.array(pairs, np.intp).reshape(-1, 2).T
        sizes = np.array([each.id_count for each in self._crossed], np.int32)[self._pairs]
        self._second_sizes, self._cross_starts = sizes[1], np.cumsum([0, *sizes.prod(axis=0)])

        counts: Counter[str] = Counter()
        self._input_names: dict[Feature, dict[str, str]] = {}
        for feature in [feature for feature in features if feature.array_sizes]:
            counts.update(feature.array_sizes.keys())
            names = {kind: f"{kind}_{counts[kind]}" for kind in feature.array_sizes}
            self._input_names[feature] = {k: name.removesuffix("_1") for k, name in names.items()}

        width = len(scales) + sum(feature.indicator_count for feature in indicated)
        flags = sum(feature.indicator_count for feature in indicated if feature.has_parts)
        # A network needs some input, even if no word of a lone text column recurs.
        is_empty = not (width or self._embedded or counts.keys() - {"ngrams", "levels"})
        owners = [feature.name for feature in self._scaled for _ in feature.scales]
        places = {owners[scale]: place for place, scale in reversed([*enumerate(self._order)])}
        self.layout = Layout(
            targets,
            features=width + is_empty,
            numbers=sum(is_continuous for _, is_continuous in scales),
            flags=flags + is_empty,
            categories=len(self._embedded),
            category_ids=int(self._category_starts[-1]),
            crosses=len(crosses),
            cross_ids=int(self._cross_starts[-1]),
            arrays={
                name: feature.array_sizes[kind]
                for feature, names in self._input_names.items()
                for kind, name in names.items()
            },
            number_places=places,
        )
        self.chunk_rows = chunk_rows(features, width)

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        rows: np.ndarray,
        plan: EncodePlan,
        embedders: Embedders | None = None,
    ) -> Self:
        step, columns = len(rows) // _SAMPLE_ROWS + 1, dataset.read().columns
        goals = goals_of(dataset.targets, [truth[rows[::step]] for truth in dataset.truths])
        outputs = sum(target.width for target in dataset.targets)
        if not dataset.has_ngrams:
            plan = plan.model_copy(update={"ngrams": False})
        derivation, derived = dataset.derivation, _derived_cells(dataset, rows)

        def cells(name: str, stride: int) -> Any:
            if name in derived:
                return derived[name][::stride]
            return take_cells(columns[name], rows[::stride])

        def fitted(feature: Feature) -> Feature:
            is_seen = feature.name not in derivation.only_sources
            embedder = (embedders or {}).get(feature.column.type) if is_seen else None
            own = partial(cells, feature.name)
            lesson = Lesson(own, len(rows), plan, goals, step, outputs, embedder)
            return feature_of(feature.column, feature.fit(lesson), embedder)

        unfitted = [*dataset.features, *map(feature_of, derivation.columns)]
        features = [*in_order(fitted, unfitted, threaded=suits_threads(len(rows)))]
        targets = _fitted_targets(dataset, rows, plan.settings)
        strengths = {
            each: _association(each.ids(cells(each.name, step)), goals)
            for each in features
            if plan.crosses and 0 < each.id_count <= MOST_ONE_HOT + 1
            if each.name not in derivation.only_sources
        }
        strongest = sorted(strengths, key=lambda feature: -strengths[feature])[:_CROSSED_COLUMNS]
        crosses = [
            [first.name, second.name]
            for first, second in combinations(strongest, 2)
            if first.id_count * second.id_count * 5 <= len(rows)
        ]
        return cls(features, targets, dataset.form, crosses, derivation)

    def with_targets(self, dataset: Dataset, rows: np.ndarray, settings: EncodeSettings) -> Self:
        """The same features, for the data set's targets in another form."""
        targets = _fitted_targets(dataset, rows, settings)
        return type(self)(
            [*self.by_name.values()], targets, self.form, self._crosses, self.derivation
        )

    def save(self, path: Path) -> None:
        write_json(path, self.to_json(), indent=None)

    def to_json(self) -> dict[str, Any]:
        stored = {
            "features": [
                {"column": asdict(f.column), "state": f.state} for f in self.by_name.values()
            ],
            "targets": [target_to_json(target) for target in self.targets],
            "form": asdict(self.form),
            "crosses": self._crosses,
        }
        if self.derived:
            stored["derivation"] = self.derivation.to_json()
        if self.embedders:
            stored["pretrained"] = described(self.embedders)
        return stored

    @classmethod
    def load(cls, path: Path, locate: Locate | None = None) -> Self:
        """`locate` finds the pretrained encoders' files, which are otherwise beside `path`."""
        return cls.from_json(read_json(path), locate or path.parent.joinpath)

    @classmethod
    def from_json(cls, stored: dict[str, Any], locate: Locate = Path) -> Self:
        embedders = opened(stored.get("pretrained", []), locate)
        columns = [(Column(**each["column"]), each["state"]) for each in stored["features"]]
        derivation = Derivation.from_json(stored.get("derivation", {}))
        unread = derivation.only_sources
        return cls(
            [
                feature_of(c, state, None if c.name in unread else embedders.get(c.type))
                for c, state in columns
            ],
            [target_from_json(each) for each in stored["targets"]],
            FileForm(**stored["form"]),
            stored["crosses"],
            derivation,
        )

    def read(self, data: Any) -> Rows:
        """A DataFrame, records, texts, images or arrays, read by the types settled at training."""
        return read_rows(self.features, data)

    def completed(self, rows: Rows) -> Rows:
        """With each derived column that they lack."""
        if not self.derived:
            return rows
        cells = self.derivation.cells(self.features, rows)
        return Rows({f.name: f.read(cells[f.name]) for f in self.derived} | rows.columns)

    def transform(self, rows: Rows) -> Inputs:
        rows = self.completed(rows)
        inputs = {"features": self._features(rows)} if self.layout.features else {}
        if self._embedded:
            ids = np.array([feature.ids(rows[feature.name]) for feature in self._embedded]).T
            inputs["categories"] = np.ascontiguousarray(ids + self._category_starts[:-1], np.int32)
        if self._crossed:
            first, second = np.array([f.ids(rows[f.name]) for f in self._crossed])[self._pairs]
            ids = first.T * self._second_sizes + second.T + self._cross_starts[:-1]
            inputs["crosses"] = np.ascontiguousarray(ids, np.int32)
        for feature, names in self._input_names.items():
            inputs |= {names[kind]: a for kind, a in feature.arrays(rows[feature.name]).items()}
        return inputs

    def _features(self, rows: Rows) -> np.ndarray:
        features = np.zeros((len(rows), self.layout.features), np.float32)
        amounts = [each for feature in self._scaled for each in feature.amounts(rows[feature.name])]
        tables = [feature.indicators(rows[feature.name]) for feature in self._indicated]
        step = max(256, _BLOCK_VALUES // features.shape[1])
        for start in range(0, len(rows), step):
            block, left = slice(start, start + step), len(amounts)
            if amounts:
                values = np.array([amounts[place][block] for place in self._order], np.float64)
                features[block, :left] = self._scaler(values).T
            for table, codes in tables:
                features[block, left : left + table.shape[1]] = table.take(codes[block], axis=0)
                left += table.shape[1]
        return features

    def unseen(self, rows: Rows) -> dict[str, int]:
        """For each column that has any, the cells that hold what training never saw."""
        counts = {f.name: count for f in self._watched if (count := f.unseen(rows[f.name]))}
        if self._bounded:  # all at once, so that one row costs a few array operations in all
            values, (low, high) = np.array([rows[name] for name in self._bounded]), self._bounds
            far = ((values < low) | (values > high)).sum(axis=1).tolist()
            counts |= {name: count for name, count in zip(self._bounded, far, strict=True) if count}
        return counts

    def examples(self, dataset: Dataset, rows: np.ndarray, folder: Path | None = None) -> Examples:
        """Encode rows in memory or, a chunk at a time, into `folder`."""
        truths = [
            t.encode(each[rows]) for t, each in zip(self.targets, dataset.truths, strict=True)
        ]
        weights = dataset.weights_of(rows)
        # Texts are encoded by Python itself, which a second thread only hinders.
        threaded = len(rows) > self.chunk_rows and not any(f.has_parts for f in self.features)
        chunks = in_order(self.transform, dataset.chunks(rows, self.chunk_rows), threaded=threaded)
        if folder is None:
            parts = list(chunks)
            return Examples({name: _joined(name, parts) for name in parts[0]}, truths, weights)
        (folder / "truths").mkdir(parents=True, exist_ok=True)
        for place, truth in enumerate(truths):
            np.save(folder / "truths" / f"{place:04}.npy", truth)
        if weights is not None:
            np.save(folder / "truths" / "weights.npy", weights)
        with ExitStack() as stack:
            writers: dict[str, RowWriter] = {}
            for chunk in chunks:
                for name, array in chunk.items():
                    if name not in writers:
                        writer = RowWriter(folder / f"{name}.npy", ragged=is_padded(name))
                        writers[name] = stack.enter_context(writer)
                    writers[name].add(array)
        return Examples.open(folder)


def _derived_cells(dataset: Dataset, rows: np.ndarray) -> dict[str, Any]:
    if not (columns := dataset.derivation.columns):
        return {}
    cells = dataset.derivation.cells(dataset.features, dataset.read(), rows)
    return {c.name: settle_column(c.name, cells[c.name], AS_COMPUTED, c.type)[1] for c in columns}


def _fitted_targets(dataset: Dataset, rows: np.ndarray, settings: EncodeSettings) -> list[Target]:
    pairs = zip(dataset.targets, (truth[rows] for truth in dataset.truths), strict=True)
    return [target.fitted(truth[target.known(truth)], settings) for target, truth in pairs]


def _joined(name: str, parts: list[Inputs]) -> np.ndarray:
    arrays = [part[name] for part in parts]
    if is_padded(name):
        width = max(array.shape[1] for array in arrays)
        arrays = [widen(array, width) for array in arrays]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _association(ids: np.ndarray, goals: np.ndarray) -> float:
    sizes = np.bincount(ids)
    explained = sum((np.bincount(ids, goal) ** 2 / np.maximum(sizes, 1)).sum() for goal in goals.T)
    by_chance = np.count_nonzero(sizes) * goals.shape[1]
    return round(float(explained - by_chance), 6)
