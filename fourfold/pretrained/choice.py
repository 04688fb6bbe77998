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


def for_texts(texts: Sequence[str]) -> Choice:
    """`texts` are the distinct ones of all columns."""
    words = sum(len(text.encode(errors="replace")) for text in texts) / _BYTES_IN_A_WORD
    if words > _MOST_WORDS:
        return Choice(None, f"about {words / 1e6:.0f} million words are enough to learn from")
    if _foreign_share(texts) > _FOREIGN_SHARE:
        return Choice(MULTILINGUAL, "they are not all in English")
    if words > _FEW_WORDS:
        return Choice(QUICK_ENGLISH, "they are in English, and many")
    return Choice(ENGLISH, "they are in English")


def _foreign_share(texts: Sequence[str]) -> float:
    """By length, so that a column of names counts for little beside one of sentences."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    foreign = whole = 0
    for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1]:
        start = text[:_SAMPLED_CHARACTERS].encode(errors="replace")
        chances = dict(identifier.rank(start))
        whole += len(start)
        foreign += len(start) * (chances["en"] < max(chances.values()) / _CLEAR_ODDS)
    return foreign / max(whole, 1)


def for_images(count: int, shape: Sequence[int]) -> Choice:
    """`shape` is the largest column's, as the network from scratch reads it."""
    height, width, channels = shape
    if (side := max(height, width)) < _SMALLEST_SIDE:
        return Choice(None, f"{width} by {height} pixels are too few for one")
    is_symbol = channels == 1 and side <= _SYMBOL_SIDE
    if count > (_MOST_SYMBOLS if is_symbol else _MOST_PICTURES):
        kind = "small grey pictures" if is_symbol else "pictures"
        return Choice(None, f"{count:,} {kind} are enough to learn from")
    return Choice(PICTURES, "it has learnt from far more of them")
