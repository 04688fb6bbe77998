"""Which encoder suits some data, for `fourfold add`. The revisions are those that were measured."""

from collections.abc import Sequence
from typing import NamedTuple

ENGLISH = "sentence-transformers/all-MiniLM-L12-v2@a50ef00143b4d5391434df20ae11632588ac25be"
QUICK_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
PICTURES = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"

# About one and five minutes of a core's work.
_FEW_WORDS, _MOST_WORDS = 500_000, 5_000_000
_BYTES_IN_A_WORD = 5.5  # which serves scripts without spaces too
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 300, 500
_CLEAR_ODDS, _FOREIGN_SHARE = 10, 0.2
_SMALLEST_SIDE, _SYMBOL_SIDE = 24, 48
_MOST_SYMBOLS, _MOST_PICTURES = 10_000, 100_000


class Choice(NamedTuple):
    name: str | None
    why: str


def for_texts(columns: Sequence[Sequence[str]]) -> Choice:
    """From each column's distinct texts."""
    steps = [len(each) // _SAMPLED_TEXTS + 1 for each in columns]
    # Each sampled text, and the number of words that it stands for.
    sample = [
        (text, step * len(text.encode(errors="replace")) / _BYTES_IN_A_WORD)
        for each, step in zip(columns, steps, strict=True)
        for text in each[::step]
    ]
    words = sum(count for _, count in sample)
    if words > _MOST_WORDS:
        return Choice(None, f"about {words / 1e6:.0f} million words are enough to learn from")
    if _foreign_words(sample) > _FOREIGN_SHARE * words:
        return Choice(MULTILINGUAL, "they are not all in English")
    if words > _FEW_WORDS:
        return Choice(QUICK_ENGLISH, "they are in English, and many")
    return Choice(ENGLISH, "they are in English")


def _foreign_words(sample: list[tuple[str, float]]) -> float:
    """By words, so that a column of names counts for little beside one of sentences."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

    def is_foreign(text: str) -> bool:
        chances = dict(identifier.rank(text[:_SAMPLED_CHARACTERS].encode(errors="replace")))
        return chances["en"] < max(chances.values()) / _CLEAR_ODDS

    return sum(words for text, words in sample if is_foreign(text))


def for_images(count: int, shape: Sequence[int]) -> Choice:
    """`shape` is the largest column's, as the network from scratch reads it."""
    height, width, channels = shape
    if (side := max(height, width)) < _SMALLEST_SIDE:
        return Choice(None, f"{width} by {height} pixels are too few for one")
    is_symbol = channels == 1 and side <= _SYMBOL_SIDE
    if count > (_MOST_SYMBOLS if is_symbol else _MOST_PICTURES):
        kind = "small grey pictures" if is_symbol else "pictures"
        return Choice(None, f"{count:,} {kind} are enough to learn from")
    return Choice(PICTURES, "")
