"""Columns that can only mislead a network: identifiers, constants, and the target again."""

import re

import numpy as np

from ..features.column import Column, is_code_name, is_whole
from ..files.cells import Cells, Coded, as_text

IDENTIFIES = "identifies rows"
_FEWEST_ROWS = 20
_FEW_STEPS = 50
_TIME_NAME = re.compile(r"(^|[\W_])(year|age|day|week|month|hour)s?($|[\W_])|time|date", re.I)
_KEY_NAME = re.compile(r"(?<!pa)(?<!b)id$|(key|code|phone|[\W_](number|no|nr))$", re.I)
_INDEX_NAME = re.compile(r"column[01]|unnamed: ?0|index|row ?_?(number|no|num)?|#|no\.?", re.I)
UNNAMED = re.compile(r"column\d+|unnamed: ?\d+", re.I)


def blanks(cells: Cells) -> np.ndarray:
    if isinstance(cells, np.ndarray):
        return np.isnan(cells)
    return cells.spread([not as_text(value).strip() for value in cells.values], bool)


def uselessness(name: str, filled: int, distinct: int, rows: int) -> str | None:
    """Why a column can teach nothing, if it can't. Being filled in or not may itself tell."""
    if filled == 0:
        return "empty"
    if distinct == 1 and filled == rows:
        return "constant"
    if UNNAMED.fullmatch(name) and filled < 0.05 * rows:
        return "unnamed and almost empty"
    return None


def is_identifier(
    column: Column, cells: Cells, filled: int, distinct: int, *, has_header: bool = True
) -> bool:
    """A first column with no name is an index only where the others have names."""
    named = is_code_name(column.name) or (has_header and bool(_INDEX_NAME.fullmatch(column.name)))
    if column.type == "category":
        return (
            filled >= (5 if named else _FEWEST_ROWS) and distinct > (0.5 if named else 0.9) * filled
        )
    if column.type != "number" or isinstance(cells, Coded) or distinct * 2 <= filled:
        return False
    if not is_whole(cells):
        return False
    if named:
        return filled >= 5
    if filled < _FEWEST_ROWS or distinct < 0.98 * filled or _TIME_NAME.search(column.name):
        return False
    low, high = np.nanmin(cells), np.nanmax(cells)
    if _KEY_NAME.search(column.name) or high - low < 1.2 * filled or low >= 1e15:
        return True
    # Measured amounts that lay this close together would repeat.
    return distinct == filled and bool(high - low < filled**2 / 100)


def repeats_target(cells: Cells, targets: np.ndarray) -> bool:
    """Whether a column is a copy or a recoding of the target, wherever it is filled in."""
    step = max(1, len(targets) // 2000)
    for stride in dict.fromkeys((step, 1)):  # a sample clears nearly every column at once
        if not _matches(cells[::stride], targets[::stride], is_whole_column=stride == 1):
            return False
    return True


def _matches(cells: Cells, targets: np.ndarray, *, is_whole_column: bool) -> bool:
    values = cells.codes if isinstance(cells, Coded) else cells
    blank = blanks(cells)
    if is_whole_column and len(targets) < _FEWEST_ROWS:
        return False
    # One class may be written as a blank, as when only those who left have a leaving date.
    recodings = (blank, np.where(blank, -np.inf, values)) if blank.any() else ()
    if targets.dtype.kind != "f" and any(_is_one_to_one(each, targets) for each in recodings):
        return True
    values, targets = values[~blank], targets[~blank]
    if len(values) < _FEWEST_ROWS or targets.min() == targets.max():
        return not is_whole_column
    if targets.dtype.kind != "f" or isinstance(cells, Coded):
        repeated = len(np.unique(values)) * 2 <= len(values)
        return (repeated or not is_whole_column) and _is_one_to_one(values, targets)
    # Another unit, a logarithm or a rounding keeps the order.
    ours, theirs = len(np.unique(values)), len(np.unique(targets))
    if ours * 2 < theirs:
        return False
    # A few counts that step up with a measure are like classes that it tells apart.
    if theirs <= min(_FEW_STEPS, ours / 4) and is_whole(targets):
        return bool(np.abs(values - targets).max() <= 1)
    return any(
        (np.diff(signed[np.lexsort((signed, targets))]) >= 0).all() for signed in (values, -values)
    )


def _is_one_to_one(first: np.ndarray, second: np.ndarray) -> bool:
    (a, a_codes), (b, b_codes) = (np.unique(x, return_inverse=True) for x in (first, second))
    return len(a) == len(b) == len(np.unique(a_codes * len(b) + b_codes))
