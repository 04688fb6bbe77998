"""The words and regions that a model leans on, from its reasons for a few test rows.

A row's reasons take dozens of predictions, so the samples grow only with the work that the
pipeline does anyway.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.rows import Rows, take_cells
from ..features.feature import Feature, Reason
from ..features.tokenizer import tokenize, without_markup
from ..files.cells import Coded
from ..model.model import Model
from .assessment import Assessment

OPENING = 160  # characters of a text
_MOST_CLASSES, _MOST_WORDS = 6, 8
_FEWEST_TEXTS, _MOST_TEXTS = 12, 200
_DOUBT = 8  # in texts; it holds back a word that only one or two of them have
_FAINTEST = 0.2  # of the strongest word's weight


@dataclass(frozen=True)
class Explained:
    """Some cells of a column, and for each target their reasons and the score that those move."""

    feature: Feature
    rows: np.ndarray
    cells: Any
    reasons: list[list[list[Reason]]]
    focus: list[np.ndarray]


@dataclass(frozen=True)
class Words:
    column: str
    texts: int
    are_cut: bool
    lists: list[tuple[str, list[tuple[str, float]]]]  # each heading's words, weighed from 0 to 1


@dataclass(frozen=True)
class Regions:
    row: int
    picture: str
    label: str | None  # of the class that the effects are about
    boxes: list[tuple[list[float], float]]  # each with its effect, from -1 to 1


class Telling:
    """One sample serves all targets, since one pass gives the reasons for them all."""

    def __init__(
        self, dataset: Dataset, model: Model, test: np.ndarray, assessments: list[Assessment]
    ) -> None:
        self._dataset, self._model, self._tested = dataset, model, len(test)
        texts, images = (
            [each for each in model.features if each.has_parts and each.shown_as == kind]
            for kind in ("quote", "picture")
        )
        rows = test[_in_turns(assessments)[:_MOST_TEXTS]] if texts or images else test
        self._texts = [self._of_texts(each, rows, len(texts)) for each in texts]
        self._images = [self._of_images(each, rows, len(images)) for each in images]

    def words(self, place: int) -> list[Words]:
        found, target = [], self._model.targets[place]
        for sample in self._texts:
            weights, name = _weights(sample, place), sample.feature.name
            if target.width == 1:  # what speaks for one side speaks against the other
                towards, against = (weights[1], weights[0]) if target.classes else (weights[0], {})
                net = {w: towards.get(w, 0) - against.get(w, 0) for w in towards | against}
                weights = {0: {word: -weight for word, weight in net.items()}, 1: net}
            headings = target.classes or ["Lower", "Higher"]
            lists = [(str(headings[n]), _leading(weights[n])) for n in sorted(weights)]
            are_cut = max(map(len, self._dataset.read()[name][sample.rows].values)) > OPENING
            if lists := [(heading, own) for heading, own in lists if own]:
                found.append(Words(name, len(sample.rows), are_cut, lists))
        return found

    def regions(self, place: int) -> dict[str, list[Regions]]:
        """By column."""
        found, classes = defaultdict(list), self._model.targets[place].classes
        for sample in self._images:
            for at, picture in enumerate(sample.feature.shown(sample.cells)):
                if own := sample.reasons[place][at]:
                    most = max(abs(each["effect"]) for each in own)
                    boxes = [(each["value"], each["effect"] / most) for each in own]
                    label = str(classes[sample.focus[place][at]]) if classes else None
                    regions = Regions(int(sample.rows[at]), picture, label, boxes)
                    found[sample.feature.name].append(regions)
        return found

    def _of_texts(self, feature: Feature, rows: np.ndarray, columns: int) -> Explained:
        if feature.embedder:
            characters = np.clip(len(self._dataset) // 4, 800, 4_000)
        else:
            characters = np.clip(12 * self._tested, 8_000, 20_000)
        # Each word that is taken away costs a prediction from all the other columns too.
        others = self._model.features
        pixels = sum(np.prod(each.array_sizes.get("pixels", 0)) for each in others)
        characters /= columns * (1 + pixels / 2_000 + (len(others) - 1) / 20)
        texts = [*map(_opening, self._dataset.read()[feature.name][rows].tolist())]
        filled = [at for at, text in enumerate(texts) if text.strip()] or [0]
        spent = np.cumsum([len(texts[at]) for at in filled])
        filled = filled[: max(_FEWEST_TEXTS, int(np.searchsorted(spent, characters)))]
        return self._explained(feature, rows[filled], Coded.of([texts[at] for at in filled]))

    def _of_images(self, feature: Feature, rows: np.ndarray, columns: int) -> Explained:
        if feature.embedder:
            pictures = np.clip(len(self._dataset) // 500, 2, 6)
        else:
            pictures = np.clip(self._tested // 100, 6, 12)
        cells = self._dataset.read()[feature.name]
        filled = [*islice((row for row in rows if cells[row].any()), max(1, pictures // columns))]
        rows = np.array(filled or rows[:1])
        return self._explained(feature, rows, take_cells(cells, rows))

    def _explained(self, feature: Feature, rows: np.ndarray, cells: Any) -> Explained:
        """The other columns say nothing, or they would take all of a row's few reasons."""
        model, first = self._model, np.zeros(len(rows), np.intp)
        alone = Rows(
            {
                each.name: cells
                if each is feature
                else take_cells(each.read_values([each.typical]), first)
                for each in model.features
            }
        )
        answer, heads = model.answer(alone, explain=True), model.heads_for(alone)
        reasons = [
            [[r for r in own if r["column"] == feature.name] for own in answer.columns[h.reasons]]
            for h in heads
        ]
        pairs = zip(heads, model.scores(alone), strict=True)
        focus = [head.target.focus(scores, head.decision) for head, scores in pairs]
        return Explained(feature, rows, cells, reasons, focus)


def _in_turns(assessments: list[Assessment]) -> np.ndarray:
    """An order of the test rows in which the most predicted classes take turns."""
    count = len(assessments[0].outputs)
    order, turns = np.random.default_rng(0).permutation(count), np.full(count, count)
    with_classes = [each for each in assessments if each.judge.target.classes]
    for each in with_classes:
        target = each.judge.target
        chosen = target.focus(target.scores(each.outputs[order], each.decision), each.decision)
        for label in np.argsort(-np.bincount(chosen), kind="stable")[:_MOST_CLASSES]:
            own = np.flatnonzero(chosen == label)
            turns[own] = np.minimum(turns[own], np.arange(len(own)))
    ranked = np.argsort(turns, kind="stable")
    return order[ranked[turns[ranked] < count]] if with_classes else order


def _opening(text: str) -> str:
    if len(text) <= OPENING:
        return text
    start = without_markup(text)[:OPENING]
    return start.rpartition(" ")[0] or start


def _weights(sample: Explained, place: int) -> dict[int, dict[str, float]]:
    """By class. A word gains by recurring, but not so much that "the" would lead."""
    holding = Counter(word for text in sample.cells.tolist() for word in {*tokenize(text)})
    weights: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for label, reasons in zip(sample.focus[place].tolist(), sample.reasons[place], strict=True):
        for each in reasons:
            # Where the model is sure, every effect is small. Such texts must count too.
            effect = math.copysign(abs(each["effect"]) ** 0.5, each["effect"])
            weights[label][each["name"]] += effect / (holding[each["name"]] + _DOUBT) ** 0.5
    return weights


def _leading(weights: dict[str, float]) -> list[tuple[str, float]]:
    weights = {word: weight for word, weight in weights.items() if word not in (".", ",")}
    words = sorted(weights, key=lambda word: (-weights[word], word))[:_MOST_WORDS]
    most = max(weights.values(), default=0)
    strong = [word for word in words if most > 0 and weights[word] > _FAINTEST * most]
    return [(_readable(word), weights[word] / most) for word in strong]


def _readable(word: str) -> str:
    """The tokenizer writes phone numbers and the like as zeros."""
    is_masked = not word.strip("0") and tokenize("1" * len(word)) == [word]
    return f"any {len(word)}-digit number" if is_masked else word
