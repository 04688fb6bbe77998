"""From cells to what an encoder's graph takes: a text's pieces of token ids, or a picture."""

from itertools import pairwise
from typing import Any

import numpy as np

Piece = np.ndarray


class TextCutter:
    """A long text becomes several pieces of equal length, so that none of it is lost."""

    def __init__(self, tokenizer: bytes, window: int) -> None:
        from tokenizers import Tokenizer

        loaded: Any = Tokenizer.from_str(tokenizer.decode())
        # From version 1, a tokenizer is compiled before use.
        self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        bare, marked = self._ids("a"), self._tokenizer.encode("a").ids
        start = marked.index(bare[0])
        self._before, self._after = marked[:start], marked[start + len(bare) :]
        self._room = window - len(self._before) - len(self._after)

    def _ids(self, text: str) -> list[int]:
        whole = text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair
        return self._tokenizer.encode(whole, add_special_tokens=False).ids

    def __call__(self, text: str) -> list[Piece]:
        if not (ids := self._ids(text) if text.strip() else []):
            return []
        count = -(-len(ids) // self._room)
        ends = pairwise(len(ids) * place // count for place in range(count + 1))
        return [np.array(self._before + ids[a:b] + self._after, np.int64) for a, b in ends]


def resized(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """All of the picture is kept, so it may be squeezed."""
    from PIL import Image

    if pixels.shape[:2] == (height, width):
        return pixels
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    scaled = image.resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(scaled).reshape(height, width, -1)
