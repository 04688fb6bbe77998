"""A column of sentences. Cells are coded, with an empty text for a blank."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..core.wording import cell_text, shortened
from ..files import limits
from ..files.cells import CellError, Cells, Coded, as_coded, as_text, visible
from ..files.texts import Texts
from .column import Column, Conventions, sample_of
from .feature import Feature, Json, Lesson, Parts, Reason, Settled
from .frozen import Frozen, fit_vectors, sampling_step
from .scaling import standardised
from .tokenizer import tokenize, without_markup
from .word_ids import WordIds

_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_MOST_FLAGS = 128
_MOST_COUNTED = 200_000  # texts, which are plenty to find the common words
_MOST_TRIED_WORDS, _PASSAGES = 160, 32
_EMBEDDED_TOKENS, _FEWEST_TRIED = 20_000, 5  # for one text's reasons
_COMMON_WORDS, _MOST_MEASURED = 200, 2_000


class Text(Feature):
    """A recurrent network reads the words in order. Any other gets flags for the telling ones."""

    control = "text"
    json_types = ("string",)
    shown_as = "quote"
    stand_in = "the text without that word"
    has_parts = has_ngrams = True
    sample_rows = 4_000
    file_suffixes = frozenset({".txt"})
    in_sql = "nullif({}::VARCHAR, '')"

    def __init__(self, column: Column, state: Json | None = None) -> None:
        super().__init__(column, state)
        self.chunk_rows = 2048
        self._flags: dict[str, float] = self.state.get("flags", {})
        self.indicator_count = len(self._flags)
        self._ids = WordIds(self.state["ids"]) if "ids" in self.state else None
        self._frozen = Frozen(self.state["vectors"]) if "vectors" in self.state else None
        for source in filter(None, (self._ids, self._frozen)):
            self.array_sizes |= source.sizes

    @classmethod
    def settle(
        cls, column: Column, cells: Cells, conventions: Conventions, *, stated: bool
    ) -> Settled | None:
        coded = as_coded(cells)
        return (column, cls(column).read(coded)) if stated or _is_prose(coded) else None

    def read(self, cells: Cells) -> Coded:
        coded = as_coded(cells)
        texts = coded.values if isinstance(coded.values, Texts) else [*map(as_text, coded.values)]
        for code, text in enumerate(texts):
            if len(text) > limits.TEXT_CHARACTERS:
                problem = (
                    f"The text in column {self.name!r} has more than the limit of "
                    f"{limits.TEXT_CHARACTERS:,} characters. Shorten it."
                )
                raise CellError(self.name, problem, coded.first_row(code))
        return Coded(coded.codes, texts)

    def for_sql(self, cells: Coded) -> np.ndarray:
        return cells.spread([visible(text) for text in cells.values], object)

    def fit(self, lesson: Lesson) -> Json:
        state, plan = {}, lesson.plan
        if plan.sequences or plan.ngrams:
            state["ids"] = WordIds.fit(lesson.cells(lesson.rows // _MOST_COUNTED + 1), lesson)
        if not plan.sequences:
            state["flags"] = _telling_words(lesson.cells(lesson.goal_step), lesson.goals)
        if lesson.embedder:
            sample = self.embeddable(lesson.cells(sampling_step(lesson.rows)))
            state["vectors"] = fit_vectors(lesson.embedder, sample)
        return state

    def indicators(self, cells: Coded) -> tuple[np.ndarray, np.ndarray]:
        places = {word: place for place, word in enumerate(self._flags)}
        present = np.zeros((len(cells.values), len(places)), np.float32)
        for row, text in enumerate(cells.values):
            present[row, [places[word] for word in places.keys() & tokenize(text)]] = 1
        return standardised(present, list(self._flags.values())), cells.codes

    def arrays(self, cells: Coded) -> dict[str, np.ndarray]:
        arrays = self._ids.encode(cells) if self._ids else {}
        if self._frozen:
            arrays["vectors"] = self._frozen(self.embedder, self.embeddable(cells))
        return arrays

    def embeddable(self, cells: Coded) -> list[Any]:
        return [without_markup(text) for text in cells.tolist()]

    def shown(self, cells: Coded) -> list[str]:
        return [shortened(text, 420) for text in cells.tolist()]

    def sliced(self, cells: Coded) -> Cells | None:
        return cells.spread([len(text) for text in cells.values], float)

    def slice_name(self, ends: Any) -> str:
        return " to ".join(dict.fromkeys(map(cell_text, ends.tolist()))) + " characters"

    def parts(self, cell: Coded, weigh: Callable[[Parts], np.ndarray]) -> Parts:
        """A word is taken away wherever it stands."""
        text, most_words, count = cell.tolist()[0], _MOST_TRIED_WORDS, _PASSAGES
        tokens = tokenize(text)
        cut = partial(_cut, tokens)
        if self._frozen:
            stretches = {each: tokenize(each) for each in without_markup(text).split()}
            written = [(each, stretches[each]) for each in without_markup(text).split()]
            tokens = [token for _, own in written for token in own]
            cut = partial(_cut_as_written, written)
            affordable = max(_EMBEDDED_TOKENS // (len(tokens) + 1), _FEWEST_TRIED)
            most_words, count = min(most_words, affordable), min(count, affordable)
        if len(words := list(dict.fromkeys(tokens))) > most_words:
            # Trying every word of a long text is slow, so take those of the passages that matter.
            passages = np.arange(len(tokens)) * count // len(tokens)
            weights = weigh(cut(passages, [""] * count))[passages]
            ranked = (tokens[place] for place in np.argsort(-weights, kind="stable"))
            words = list(dict.fromkeys(ranked))[:most_words]
        numbers = {word: number for number, word in enumerate(words)}
        return cut(np.array([numbers.get(token, -1) for token in tokens]), words)

    def subject(self, reason: Reason, *, alone: bool) -> str:
        return f'"{reason["name"]}"' + f" in {self.name}" * (not alone)

    def usual_words(self, cells: Coded) -> list[str] | None:
        counts = Counter(word for text in cells.tolist() for word in dict.fromkeys(tokenize(text)))
        return [word for word, found in counts.most_common(_COMMON_WORDS) if found > 1]

    def measures(self, cells: Coded, usual: list[str]) -> dict[str, Cells]:
        common = set(usual)
        texts = [tokenize(text) for text in cells[:: 1 + len(cells) // _MOST_MEASURED].tolist()]
        shares = [sum(map(common.__contains__, words)) / (len(words) or 1) for words in texts]
        return {
            "words in a text": np.array([len(words) for words in texts], float),
            "share of common words": np.array(shares, float),
        }


def _is_prose(coded: Coded) -> bool:
    """Sentences, as against names and labels, which are short or much repeated."""
    texts = [text for value in sample_of(coded) if (text := as_text(value).strip())]
    words = sum(len(text.split()) + len(_UNSPACED.findall(text)) / 2 for text in texts)
    if not texts or words / len(texts) < 5.5:
        return False
    blank = [code for code, value in enumerate(coded.values[:1000]) if not as_text(value).strip()]
    filled = len(coded) - coded.counts()[blank].sum()
    return bool(len(coded.values) > min(filled / 5, 1000))


def _cut(tokens: list[str], part_of_token: np.ndarray, names: list[str]) -> Parts:
    """A token of part -1 always stays."""

    def variants(kept: np.ndarray) -> Coded:
        masks = np.pad(kept, ((0, 0), (0, 1)), constant_values=True)
        each = (itertools.compress(tokens, mask[part_of_token].tolist()) for mask in masks)
        return Coded.of([" ".join(words) for words in each])

    return Parts(names, [None] * len(names), variants, len(tokens), are_words=True)


def _cut_as_written(
    written: list[tuple[str, list[str]]], part_of_token: np.ndarray, names: list[str]
) -> Parts:
    """An encoder heeds case and spacing, so a stretch between spaces that loses no token stays."""

    def variant(mask: np.ndarray) -> Iterator[str]:
        stays = iter(mask[part_of_token].tolist())
        for stretch, tokens in written:
            left = [token for token in tokens if next(stays)]
            gap = "" if _UNSPACED.search(stretch) else " "
            yield stretch if left == tokens else gap.join(left)

    def variants(kept: np.ndarray) -> Coded:
        masks = np.pad(kept, ((0, 0), (0, 1)), constant_values=True)
        return Coded.of([" ".join(filter(None, variant(mask))) for mask in masks])

    return Parts(
        names, [None] * len(names), variants, len(part_of_token), are_slow=True, are_words=True
    )


def _telling_words(texts: Coded, goals: np.ndarray) -> dict[str, float]:
    """The words that go most with the targets, and each one's share of the rows."""
    bags = texts.spread([set(tokenize(text)) for text in texts.values], object).tolist()
    rows_with = defaultdict(list)
    for row, bag in enumerate(bags):
        for word in bag:
            rows_with[word].append(row)
    counts = {word: len(rows) for word, rows in rows_with.items() if 5 <= len(rows) < len(bags)}
    squares = {word: (goals[rows_with[word]].sum(0, float) ** 2).sum() for word in counts}
    strength = {
        word: round(float(squares[word]) / (count * (1 - count / len(bags))), 6)
        for word, count in counts.items()
    }
    most = min(_MOST_FLAGS, max(8, len(bags) // 20))
    best = sorted(strength, key=lambda word: (-strength[word], word))[:most]
    return {word: counts[word] / len(bags) for word in best}
