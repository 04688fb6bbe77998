"""Texts as word ids in order, and as a set of hashed n-grams."""

from array import array
from collections import Counter
from collections.abc import Callable
from zlib import crc32

import numpy as np

from ..files.cells import Coded
from .feature import Json, Lesson
from .tokenizer import piece_tokens, pieces

_UNKNOWN, _RESERVED = 1, 2
_USUAL_VOCABULARY = 30_000
_USUAL_LENGTH = 400
_SHORT_TEXT_WORDS = 60
_MOST_NGRAMS = 8192
_MEMO_PIECES = 250_000
_ZERO, _ONE = np.zeros(1, np.uint32), np.uint32(1)
_PAIR, _SCATTER = np.uint32(0x85EBCA6B), np.uint32(0x9E3779B1)


class _Memo(dict[str, bytes]):
    """Packed uint32 values for each piece of text. Joining these is what makes encoding fast."""

    def __init__(self, compute: Callable[[str], list[int]]) -> None:
        self._compute = compute

    def __missing__(self, piece: str) -> bytes:
        packed = array("I", self._compute(piece)).tobytes()
        if len(self) >= _MEMO_PIECES:
            self.clear()
        if len(piece) <= 24:
            self[piece] = packed
        return packed

    def values_of(self, parts: list[str]) -> np.ndarray:
        return np.frombuffer(b"".join(map(self.__getitem__, parts)), np.uint32)


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _character_hashes(piece: str) -> list[int]:
    """Runs of 3 to 5 characters, which let a short text's few words match their other forms."""
    marked = f" {' '.join(piece_tokens(piece[:24]))} "
    return [
        _hash("\0" + marked[start : start + size])
        for size in (3, 4, 5)
        for start in range(len(marked) - size + 1)
    ]


_CHARACTERS = _Memo(_character_hashes)  # which every fold's encoder can share


class WordIds:
    def __init__(self, state: Json) -> None:
        self._state, bits = state, state["ngram_bits"]
        words: list[str] = state["words"] or []
        self._ids = {word: index for index, word in enumerate(words, _RESERVED)}
        self._words = _Memo(self._ids_and_hashes)
        self._shift = np.uint32(32 - bits)
        self.sizes = {} if state["words"] is None else {"tokens": len(self._ids) + _RESERVED}
        self.sizes |= {"ngrams": 1 << bits} if bits else {}

    @classmethod
    def fit(cls, texts: Coded, lesson: Lesson) -> Json:
        plan, settings = lesson.plan, lesson.plan.settings
        piece_counts: Counter[str] = Counter()
        for text, repeats in zip(texts.values, texts.counts().tolist(), strict=True):
            found = pieces(text)
            for _ in range(repeats):
                piece_counts.update(found)
        counts: Counter[str] = Counter()
        for piece, count in piece_counts.items():
            for token in piece_tokens(piece):
                counts[token] += count
        # Words seen once stay unknown, which is how the unknown word gets its training.
        fewest = 1 if settings.vocabulary else 2
        words = sorted((w for w in counts if counts[w] >= fewest), key=lambda w: (-counts[w], w))
        words = words[: (settings.vocabulary or _USUAL_VOCABULARY) - _RESERVED]
        state = {
            "words": words if plan.sequences else None,
            "max_length": 1 << 30,
            "ngram_bits": 0,
            "most_ngrams": _MOST_NGRAMS,
            "characters": counts.total() <= _SHORT_TEXT_WORDS * len(texts),
        }
        if plan.ngrams:
            words_in_all = counts.total() * lesson.rows // len(texts)
            expected = words_in_all * (4 if state["characters"] else 2)
            most = min(21, 24 - (lesson.outputs - 1).bit_length())
            state["ngram_bits"] = min(max(expected.bit_length(), 12), most)
        sample = map(cls(state)._encode_one, texts[:: len(texts) // 1000 + 1].tolist())
        length, ngrams = np.quantile([[*map(len, ids)] for ids in sample], 0.99, axis=0).tolist()
        return state | {
            "max_length": settings.max_length or min(max(round(length), 32), _USUAL_LENGTH),
            "most_ngrams": min(max(round(1.5 * ngrams), 512), _MOST_NGRAMS),
        }

    def _ids_and_hashes(self, piece: str) -> list[int]:
        tokens = piece_tokens(piece)
        return [n for token in tokens for n in (self._ids.get(token, _UNKNOWN), _hash(token))]

    def _encode_one(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        state, parts = self._state, pieces(text)
        pairs = self._words.values_of(parts)
        tokens, hashes = pairs[0::2][-state["max_length"] :], pairs[1::2]
        if not state["ngram_bits"]:
            return tokens, tokens[:0]
        # The 0 sorts first, and takes with it any n-gram whose id would be the padding's.
        grams = [_ZERO, hashes, hashes[:-1] * _PAIR + (hashes[1:] >> _ONE)]
        if state["characters"]:
            grams.append(_CHARACTERS.values_of(parts))
        ids = np.concatenate(grams)
        ids *= _SCATTER
        ids >>= self._shift
        ids.sort()
        # A text far longer than the rest keeps its lowest ids: an even sample of all of it.
        return tokens, ids[1:][ids[1:] != ids[:-1]][: state["most_ngrams"]]

    def encode(self, texts: Coded) -> dict[str, np.ndarray]:
        encoded = [self._encode_one(text) for text in texts.values]
        return {
            name: _padded([both[place] for both in encoded]).take(texts.codes, axis=0)
            for place, name in enumerate(("tokens", "ngrams"))
            if name in self.sizes
        }


def _padded(rows: list[np.ndarray]) -> np.ndarray:
    matrix = np.zeros((len(rows), max([1, *map(len, rows)])), np.int32)
    for index, row in enumerate(rows):
        matrix[index, : len(row)] = row
    return matrix
