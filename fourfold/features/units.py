"""What a whole column says of its numbers' units, multiples, percent signs and clocks."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ..files.cells import Coded
from ..files.numbers import LONG_CLOCK, SHORT_CLOCK, Reading
from .column import Column
from .quantity import MANY_VALUES, disagreement, forms_of

_COUNTS = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_BYTES = {"b": 1.0, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}
_HEADROOM = 1.5  # over the largest fraction, before a number must have lost its %
_CLOCKS = (SHORT_CLOCK, LONG_CLOCK)


def with_unit(column: Column, readings: list[Reading]) -> Column:
    """Suffixes that multiply, as in 201k and 19M, or else the one unit that most cells have."""
    if not (units := Counter(reading.unit for reading in readings if reading.unit)):
        return column
    if len(readings) > MANY_VALUES:  # a few such cells are names, as of a 5k and a 10k race
        if len(units) > 1 and units.keys() <= _BYTES.keys():
            return replace(column, multiples=_BYTES)
        if units.keys() <= _COUNTS.keys() and (len(units) > 1 or _bare_are_ones(readings)):
            return replace(column, multiples=_COUNTS)
    [(unit, count)] = units.most_common(1)
    return replace(column, unit=unit) if count > max(2, len(readings) / 2) else column


def _bare_are_ones(readings: list[Reading]) -> bool:
    """Whether bare numbers show the one suffix to be a multiple, where 12 m may be metres."""
    bare = _sizes([each for each in readings if not each.unit])
    suffixed = [each for each in readings if each.unit]
    if not bare.any():
        return False
    return suffixed[0].unit == "k" or bool(np.median(bare) > 100 * np.median(_sizes(suffixed)))


def with_forms(column: Column, coded: Coded, readings: list[Reading]) -> Column:
    """The currency, percent sign or clock that the cells share."""
    forms = forms_of(readings)
    signs = [form for form in forms if form and form not in _CLOCKS]
    clocks = [form for form in forms if form in _CLOCKS]
    # A bare number suits a currency, and 8 suits 8:30.
    kinds = signs + clocks[:1] + [""] * ("" in forms and ("%" in forms or LONG_CLOCK in forms))
    if len(kinds) > 1:
        what = "unit" if clocks or "%" in kinds else "currency"
        raise disagreement(column, coded, [forms[kind] for kind in kinds], what)
    if clocks:
        return _with_clock(column, coded, readings, forms)
    if "%" in forms:
        column = replace(column, most_bare=_HEADROOM * float(_sizes(readings).max()))
    return replace(column, forms=signs or plain_forms(_sizes(readings)))


def plain_forms(numbers: np.ndarray) -> list[str]:
    """Among fractions, 12% can only be 0.12."""
    return ["%"] * (not any((np.abs(part) > _HEADROOM).any() for part in (numbers[:100], numbers)))


def is_currency(form: str) -> bool:
    return form not in ("%", *_CLOCKS)


def _with_clock(
    column: Column, coded: Coded, readings: list[Reading], forms: dict[str, int]
) -> Column:
    short, long = (_sizes([each for each in readings if each.form == form]) for form in _CLOCKS)
    if not (len(short) and len(long)):
        is_time_of_day = 6 <= np.concatenate([short, long]).max() <= 24
        return replace(column, forms=[each for each in _CLOCKS if is_time_of_day or each in forms])
    # Hours and minutes differ sixty times over, so the cells with three parts tell which it is.
    ratio = np.median(short) / max(np.median(long), 1e-9)
    if 4 < ratio < 10:
        raise disagreement(column, coded, [forms[each] for each in _CLOCKS], "clock form")
    return replace(column, forms=[*_CLOCKS], minutes_first=bool(ratio >= 10))


def _sizes(readings: list[Reading]) -> np.ndarray:
    sizes = np.abs([each.usual or each.other or 0 for each in readings])
    return sizes[~np.isnan(sizes)]
