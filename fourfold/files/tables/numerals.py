"""A text file's columns as floats, wherever that loses nothing that the text says."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from ..frames import EXACT_BELOW
from .parsing import pc

_BLANKS = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "?"]
_CODE = r"^-?(0[0-9]|[0-9]{16,}$)"
_MAYBE_THOUSANDS = r"^-?[0-9]{1,3}(\.[0-9]{3})?$"


class Numerals:
    """Takes one file's columns, a block at a time."""

    def __init__(self, separator: str) -> None:
        self._may_group = separator != ","
        self._texts: set[str] = set()
        self._with_decimal_point: set[str] = set()

    def read(self, name: str, cells: pa.ChunkedArray) -> Any:
        if name not in self._texts:
            # A cast takes long to fail, so a few cells go first.
            found = _as_floats(cells[:20]) and _as_floats(cells)
            if not found or self._says_more(name, *found):
                self._texts.add(name)
            elif not np.isnan(found[1]).all():  # NA is a blank only among numbers
                return found[1]
        return cells.fill_null("").to_pandas().array

    def _says_more(self, name: str, cells: pa.ChunkedArray, numbers: np.ndarray) -> bool:
        """As 007 does, an id of 19 digits, and 1.250 where it may be over a thousand."""
        is_padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
        is_long = (np.abs(numbers) >= EXACT_BELOW).any()
        if _any_match(cells if is_long else cells.filter(is_padded), _CODE):
            return True
        if not self._may_group or name in self._with_decimal_point:
            return False
        if not pc.any(pc.match_substring(cells, ".")).as_py():
            return False
        if pc.all(pc.match_substring_regex(cells, _MAYBE_THOUSANDS)).as_py():
            return True
        self._with_decimal_point.add(name)
        return False


def _as_floats(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, np.ndarray] | None:
    """The cells without their spaces and blanks, and their values."""
    with suppress(pa.ArrowInvalid):
        return cells, cells.cast(pa.float64()).to_numpy()
    cells = pc.ascii_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(_BLANKS)), None, cells)
    with suppress(pa.ArrowInvalid):
        return cells, cells.cast(pa.float64()).to_numpy()
    return None


def _any_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    return len(cells) > 0 and bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())
