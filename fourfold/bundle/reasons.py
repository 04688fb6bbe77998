"""Why a row got its prediction: the columns, words or regions that moved it most.

An effect is how far a part moved the probability of the predicted class, or the predicted value,
against a stand-in that says nothing: a column's typical value, no word, or a plain background.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from ..data.cells import tidy
from ..data.dataset import Raw
from ..data.encoder import Encoder
from ..data.texts import tokenize
from ..evaluation.wording import shortened
from .attribution import Plan, leave_one_out, plan_for

_MOST_REASONS = 5
_NOISE = 1e-6  # of the score; float32 sums move by this much from batch to batch
_BLOCK_CELLS = 1 << 20
_MOST_WORDS = 160
_PASSAGES = 32
_GRID = 4


class Reason(TypedDict):
    name: str
    value: Any  # a column's value, None for a word, or a region's box in shares of the image
    effect: float


# Scores of variants, from the variants and the row that each was made from.
Score = Callable[[Raw, np.ndarray], np.ndarray]


class Explainer:
    def __init__(
        self, encoder: Encoder, scores: Callable[[Raw], np.ndarray], background: list[int] | None
    ) -> None:
        self._encoder = encoder
        self._scores = scores
        self._background = np.array(background or 0, np.uint8)

    def reasons(self, raw: Any, classes: np.ndarray | None) -> np.ndarray:
        """For each row a list of `Reason`, the strongest first. `classes` are those predicted."""

        def score(variants: Raw, rows: np.ndarray) -> np.ndarray:
            scores = self._scores(variants)
            return scores if classes is None else scores[np.arange(len(rows)), classes[rows]]

        explain = {"table": self._by_column, "text": self._by_word, "image": self._by_region}
        return np.fromiter(explain[self._encoder.schema.kind](raw, score), object, len(raw))

    def _by_column(self, raw: pd.DataFrame, score: Score) -> Iterator[list[Reason]]:
        typical = self._encoder.read([typical_row(self._encoder)])
        assert isinstance(typical, pd.DataFrame)
        names, plan = raw.columns.tolist(), plan_for(raw.shape[1])
        step = max(1, _BLOCK_CELLS // plan.kept.size)
        for start in range(0, len(raw), step):
            block = raw.iloc[start : start + step]
            rows = np.repeat(np.arange(len(block)), len(plan.kept))
            pools = [_with_last(block[name], typical[name]) for name in names]
            scores = np.empty(len(rows))
            # One row of a very wide table has more variants than fit in a block.
            pieces = -(-len(rows) * len(names) // (4 * _BLOCK_CELLS))
            for piece in np.array_split(np.arange(len(rows)), pieces):
                picks = np.where(plan.kept[piece % len(plan.kept)].T, rows[piece], len(block))
                cells = [pool.take(pick) for pool, pick in zip(pools, picks, strict=True)]
                variants = pd.DataFrame(dict(zip(names, cells, strict=True)), copy=False)
                scores[piece] = score(variants, start + rows[piece])
            values = block.to_numpy(object).tolist()
            for row, row_scores in zip(values, scores.reshape(len(block), -1), strict=True):
                yield [
                    Reason(name=names[part], value=_plain(row[part]), effect=effect)
                    for part, effect in _strongest(plan, row_scores)
                ]

    def _by_word(self, raw: pd.DataFrame, score: Score) -> Iterator[list[Reason]]:
        for row, record in enumerate(raw.to_dict("records")):
            yield _Text(record, row, score).reasons()

    def _by_region(self, raw: np.ndarray, score: Score) -> Iterator[list[Reason]]:
        height, width = raw.shape[1:3]
        down, across = min(_GRID, height), min(_GRID, width)
        bands, strips = np.arange(height) * down // height, np.arange(width) * across // width
        plan = plan_for(down * across)
        kept = plan.kept[:, bands[:, None] * across + strips, None]
        for row, pixels in enumerate(raw):
            scores = score(np.where(kept, pixels, self._background), np.full(len(kept), row))
            reasons = []
            for part, effect in _strongest(plan, scores):
                top, bottom = _extent(bands, part // across)
                left, right = _extent(strips, part % across)
                name = f"row {part // across + 1}/{down}, column {part % across + 1}/{across}"
                reasons.append(Reason(name=name, value=[left, top, right, bottom], effect=effect))
            yield reasons


class _Text:
    """One row's words, across its text columns. A word is taken away wherever it stands."""

    def __init__(self, record: dict[Any, str], row: int, score: Score) -> None:
        self._columns = {name: tokenize(text) for name, text in record.items()}
        self._tokens = list(itertools.chain(*self._columns.values()))
        self._row = row
        self._score = score

    def reasons(self) -> list[Reason]:
        if not (words := list(dict.fromkeys(self._tokens))):
            return []
        if len(words) > _MOST_WORDS:
            words = self._telling_words()
        numbers = {word: number for number, word in enumerate(words)}
        parts = np.array([numbers.get(token, -1) for token in self._tokens])
        plan = plan_for(len(words))
        return [
            Reason(name=words[part], value=None, effect=effect)
            for part, effect in _strongest(plan, self._scores(parts, plan))
        ]

    def _telling_words(self) -> list[str]:
        """Trying every word of a long text is slow, so take those of the passages that matter."""
        count, plan = len(self._tokens), leave_one_out(_PASSAGES)
        passages = np.arange(count) * _PASSAGES // count
        weight = np.abs(plan.effects(self._scores(passages, plan)))[passages]
        ranked = (self._tokens[place] for place in np.argsort(-weight, kind="stable"))
        return list(dict.fromkeys(ranked))[:_MOST_WORDS]

    def _scores(self, parts: np.ndarray, plan: Plan) -> np.ndarray:
        """`parts` gives each token's part, or -1 for a token that always stays."""
        kept = np.pad(plan.kept, ((0, 0), (0, 1)), constant_values=True)
        scores, step = [], max(1, _BLOCK_CELLS // len(parts))
        for block in np.split(kept, range(step, len(kept), step)):
            texts, start = {}, 0
            for name, tokens in self._columns.items():
                masks = block[:, parts[start : start + len(tokens)]].tolist()
                texts[name] = [" ".join(itertools.compress(tokens, mask)) for mask in masks]
                start += len(tokens)
            variants = pd.DataFrame(texts, dtype=object)
            scores.append(self._score(variants, np.full(len(block), self._row)))
        return np.concatenate(scores)


def typical_row(encoder: Encoder) -> dict[str, Any]:
    """Each column's median or commonest category in training. A text is blank."""
    return {
        column["name"]: column.get("median", next(iter(column.get("categories", [])), None))
        for column in encoder.describe()
    }


def _with_last(cells: Any, last: Any) -> Any:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return pd.api.types.union_categoricals([cells, last])
    return np.concatenate([cells.to_numpy(), last.to_numpy()])


def _strongest(plan: Plan, scores: np.ndarray) -> list[tuple[int, float]]:
    effects = np.nan_to_num(plan.effects(scores), posinf=0, neginf=0)
    parts = np.argsort(-np.abs(effects), kind="stable")[:_MOST_REASONS].tolist()
    noise = _NOISE * min(float(np.abs(scores).max()), max(1.0, float(np.ptp(scores))))
    return [(part, float(effects[part])) for part in parts if abs(effects[part]) > noise]


def _extent(bands: np.ndarray, band: int) -> list[float]:
    return (np.searchsorted(bands, [band, band + 1]) / len(bands)).round(4).tolist()


def _plain(value: Any) -> Any:
    """A cell as JSON can hold it."""
    if pd.isna(value):
        return None
    return value.isoformat().removesuffix("T00:00:00") if isinstance(value, pd.Timestamp) else value


def subject(reason: Reason, kind: str) -> str:
    """What a reason is about, as a person reads it."""
    if kind == "table":
        return f"{reason['name']} = {shortened(tidy(reason['value']), 40) or 'blank'}"
    return f'"{reason["name"]}"' if kind == "text" else reason["name"]


def amount(reason: Reason) -> str:
    effect = reason["effect"]
    return f"{effect:+.0f}" if 10 <= abs(effect) < 1e12 else f"{effect:+.2g}"


def in_words(reasons: list[Reason], kind: str) -> str:
    return "; ".join(f"{subject(reason, kind)} ({amount(reason)})" for reason in reasons)
