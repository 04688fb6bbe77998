"""Between pandas and Fourfold's own columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .cells import CellError, Cells, Coded
from .columns import Columns, code_cells, read_column, source_name
from .dates import to_moments, to_seconds
from .schema import Column

_FEW_ROWS = 1000


def cells_of(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _with_blank(series.array.codes, dtype.categories.tolist())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return series.dt.tz_convert(None).to_numpy()
    if isinstance(dtype, np.dtype) and dtype.kind in "iuM":
        return series.to_numpy()
    held = pd.api.types.infer_dtype(series)
    if held in ("floating", "mixed-integer-float") or dtype.kind in "iu":
        return series.to_numpy(np.float64, na_value=np.nan)
    if len(series) > _FEW_ROWS and held in ("string", "boolean"):
        codes, values = series.factorize()
        return _with_blank(codes, values.tolist())
    return code_cells(str(series.name), series.tolist())


def _with_blank(codes: np.ndarray, values: list[Any]) -> Coded:
    """pandas codes a missing cell as -1."""
    codes = codes.astype(np.int32)
    if len(codes) and codes.min() < 0:
        return Coded(np.where(codes < 0, np.int32(len(values)), codes), [*values, None])
    return Coded(codes, values)


def plain_numbers(cells: np.ndarray) -> np.ndarray | None:
    """An object array as floats, if every cell is blank or a number as programs write them."""
    try:
        return cells.astype(np.float64)
    except (ValueError, TypeError, OverflowError):
        pass
    try:
        return np.where(cells == "", np.nan, cells).astype(np.float64)
    except (ValueError, TypeError, OverflowError):
        return None


def read_frame(columns: list[Column], frame: pd.DataFrame) -> Columns:
    """Read a frame of any dtypes. A chunk of a file has that file's name and decimal mark."""
    typed: Columns = {}
    attrs = frame.attrs
    by_name = dict(reversed(list(frame.items())))  # of two columns with one name, the first
    try:
        for column in columns:
            series = by_name.get(column.name)
            if series is None:
                series = by_name[source_name(column.name, frame.columns)]
            if column.type == "number" and attrs.get("decimal"):
                column = replace(column, decimal=attrs["decimal"], grouped=True)
            numbers = None
            if column.type == "number" and column.decimal == "." and series.dtype.kind == "O":
                numbers = plain_numbers(np.asarray(series.array, object))
            typed[column.name] = read_column(
                column, cells_of(series) if numbers is None else numbers
            )
    except CellError as error:
        if "file" not in attrs:
            raise
        line = "" if error.row is None else f", {attrs['unit']} {frame.index[error.row]}"
        raise error.at(f"{attrs['file']}{line}") from None
    return typed


def to_raw(columns: list[Column], typed: Columns) -> pd.DataFrame:
    series = {column.name: _to_series(column, typed[column.name]) for column in columns}
    return pd.DataFrame(series, copy=False)


def _to_series(column: Column, cells: Cells) -> Any:
    if isinstance(cells, np.ndarray):
        return to_moments(cells) if column.type == "date" else cells
    if column.type == "text":
        return pd.Series(cells.tolist(), dtype=object)
    names = sorted({value for value in cells.values if value is not None})
    codes = {name: code for code, name in enumerate(names)}
    return pd.Categorical.from_codes(
        cells.spread([codes.get(value, -1) for value in cells.values], np.int32),
        dtype=pd.CategoricalDtype(pd.Index(names, dtype=object)),
        validate=False,
    )


def from_raw(raw: pd.DataFrame) -> Columns:
    typed: Columns = {}
    for name, series in raw.items():
        cells = cells_of(series)
        is_date = isinstance(cells, np.ndarray) and cells.dtype.kind == "M"
        typed[str(name)] = to_seconds(np.asarray(cells)) if is_date else cells
    return typed
