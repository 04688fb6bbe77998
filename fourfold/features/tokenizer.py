"""The one tokenizer, for training and prediction."""

import html
import re
from functools import cache
from typing import Any

from ..files.cells import fold_letters, visible

_HIDDEN = re.compile(r"<(script|style)\b[^<>]{0,200}>[^<]*</\1>|<!--[^<>]*-->", re.I)
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]{0,9}(?:\s[^<>=]{0,100}=[^<>]{0,1000})?\s?/?>")
_COMMON_MARKS = '.,!?:;"()-/*'
_LONGEST_WORD = 40
_LONG_NUMBER = 7
# Scripts that don't put spaces between words. Each of their characters is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc"


@cache
def _token_pattern() -> Any:
    import regex

    letter = rf"[[\p{{L}}\p{{N}}\p{{M}}\u200c]--[{_UNSPACED}\ufe0f]]"
    word = rf"{letter}{{1,{_LONGEST_WORD}}}"
    return regex.compile(rf"(?V1){word}(?:'{word})?|[^\s\p{{C}}\ufe0f]")


def without_markup(text: str) -> str:
    if "&" in text:
        text = html.unescape(re.sub(r"&#\w{9,}", " ", text))
    return _TAG.sub(" ", _HIDDEN.sub(" ", text)) if "<" in text else text


def pieces(text: str) -> list[str]:
    """A text's stretches between spaces and common marks, without markup, and in one letter case.

    No token spans two pieces, so work on a piece can be kept and used again.
    """
    text = fold_letters(without_markup(text))
    for mark in _COMMON_MARKS:  # set apart, they leave a third as many different pieces
        if mark in text:
            text = text.replace(mark, f" {mark} ")
    return text.split()


def piece_tokens(piece: str) -> list[str]:
    """Words, and each mark of punctuation or symbol. Phone numbers and the like are all alike."""
    if piece.isascii() and piece.isalpha() and len(piece) <= _LONGEST_WORD:
        return [piece]
    if not piece.isprintable():
        piece = fold_letters(visible(piece))
    tokens = _token_pattern().findall(piece)
    return ["0" * len(t) if len(t) >= _LONG_NUMBER and t.isdigit() else t for t in tokens]


def tokenize(text: str) -> list[str]:
    return [token for piece in pieces(text) for token in piece_tokens(piece)]
