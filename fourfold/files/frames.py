"""From a pandas column to cells."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from .cells import Cells, Coded, code_cells

EXACT_BELOW = 2**53  # from here on, neighbouring whole numbers are one float
_FEW_ROWS = 1000
_PADDED = re.compile(r"\n *0[0-9]{2,} *\n")
_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal")


def cells_of(series: Any) -> Cells:
    """Numbers become floats, unless that would make two long ones the same."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _with_blank(series.array.codes, dtype.categories.tolist())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return series.dt.tz_convert(None).to_numpy()
    if isinstance(dtype, np.dtype) and dtype.kind == "M":
        return series.to_numpy()
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        numbers = series.to_numpy(np.float64)
        if dtype.kind == "f" or max(numbers.max(initial=0), -numbers.min(initial=0)) < EXACT_BELOW:
            return numbers
    held = pd.api.types.infer_dtype(series)
    if held in _NUMBERS:
        with suppress(OverflowError):
            numbers = series.to_numpy(np.float64, na_value=np.nan)
            if held == "floating" or not (np.abs(numbers) >= EXACT_BELOW).any():
                return numbers
        return Coded.of(series.astype(object).where(series.notna(), None).tolist())
    is_nullable = isinstance(dtype, pd.BooleanDtype)  # whose blank can't even be compared
    if is_nullable or (len(series) > _FEW_ROWS and held in ("string", "boolean")):
        codes, values = series.factorize()
        return _with_blank(codes, values.tolist())
    return code_cells(str(series.name), series.tolist())


def _with_blank(codes: np.ndarray, values: list[Any]) -> Coded:
    """pandas codes a missing cell as -1."""
    codes = codes.astype(np.int32)
    if len(codes) and codes.min() < 0:
        return Coded(np.where(codes < 0, np.int32(len(values)), codes), [*values, None])
    return Coded(codes, values)


def has_padded(cells: Iterable[str]) -> bool:
    """Whether one is a code such as 0042."""
    return bool(_PADDED.search("\n" + "\n".join(cells) + "\n"))


def plain_numbers(cells: np.ndarray) -> np.ndarray | None:
    """An object array as floats, if every cell is blank or a number as programs write them."""
    try:
        return cells.astype(np.float64)
    except ValueError, TypeError, OverflowError:
        pass
    try:
        return np.where(cells == "", np.nan, cells).astype(np.float64)
    except ValueError, TypeError, OverflowError:
        return None
