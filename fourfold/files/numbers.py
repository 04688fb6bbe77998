"""Numbers as people write them: 1,234.5, 1.234,5, $12, 12%, (12), 12 kg and 1:30."""

import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from .cells import MISSING_AMOUNT, fold

_CURRENCY = "(?:[a-z]{0,2}\\$|[\xa2-\xa5\u20a0-\u20bf])"
_NUMBER = re.compile(
    rf"([-+]?) ?({_CURRENCY})? ?(-?)([.,]?[0-9](?:[0-9.,' ]{{0,60}}[0-9.])?)(e[-+]?[0-9]{{1,3}})?"
    rf" ?(?:({_CURRENCY}|%)|((?:[^\W\d_]|°)[^\s\d]{{0,11}}[23]?))?"
)
_PLAIN = re.compile(r"-?[0-9]{1,20}(\.([0-9]{1,2}|[0-9]{4,20}))?")
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:(?:[,' ]\d{3})*|(?:,\d\d)+)[,' ]\d{3})(?:\.\d*)?")
_WITH_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?")
_CLOCK = re.compile(r"([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?(?: ?([ap])m)?")
SHORT_CLOCK, LONG_CLOCK = "1:30", "1:30:00"
_NATIVE = (int, float, Decimal, np.number, np.bool_)


class Reading(NamedTuple):
    """A cell's value under each of two conventions, or None where it breaks that one.

    For numbers they are the decimal point and the decimal comma, and for dates the month first
    and the day first. A missing cell is NaN under both.
    """

    usual: float | None
    other: float | None
    unit: str = ""
    form: str = ""  # a currency, %, a kind of clock, or a date's time zone
    has_century: bool = True

    @property
    def fits(self) -> bool:
        return self.usual is not None or self.other is not None

    @property
    def is_ambiguous(self) -> bool:
        return self is not BLANK and None not in self[:2] and self.usual != self.other

    def mapped(self, change: Callable[[float], float | None]) -> Reading:
        usual, other = (None if each is None else change(each) for each in self[:2])
        return self._replace(usual=usual, other=other)


BLANK = Reading(math.nan, math.nan)
NEITHER = Reading(None, None)


def conventions_shown(readings: Iterable[Reading]) -> set[bool]:
    """Which conventions some cell must follow: False for the usual one, True for the other."""
    return {r.usual is None for r in readings if (r.usual is None) != (r.other is None)}


def read_number(value: Any) -> Reading:
    if isinstance(value, _NATIVE):
        try:
            number = float(value)
        except OverflowError:
            return NEITHER
        return Reading(number, number) if math.isfinite(number) else BLANK
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return Reading(float(value), None if "." in value else float(value))
    text = fold(value)
    if text in MISSING_AMOUNT:
        return BLANK
    if text[0] == "(" and text[-1] == ")":
        text = "-" + text[1:-1]
    match = _NUMBER.fullmatch(text)
    if not match:
        return _read_clock(text)
    sign, before, inner_sign, digits, exponent, after, unit = match.groups("")
    factor = (-1 if "-" in (sign, inner_sign) else 1) / (100 if after == "%" else 1)
    bare = digits.replace(" ", "").replace("'", "")
    point = comma = None
    if _WITH_POINT.fullmatch(digits):
        point = float(bare.replace(",", "") + exponent) * factor
    # An exponent follows a single digit, so its mark never separates thousands.
    if _WITH_COMMA.fullmatch(digits) and not (exponent and "." in digits):
        comma = float(bare.replace(".", "").replace(",", ".") + exponent) * factor
        point = None if exponent and "," in digits else point
    return (
        BLANK if math.isinf(point or comma or 0) else Reading(point, comma, unit, after or before)
    )


def _read_clock(text: str) -> Reading:
    """A time of day or a duration, in hours if it starts with them."""
    if not (match := _CLOCK.fullmatch(text)):
        return NEITHER
    hours = int(match[1])
    if match[4]:
        hours = hours % 12 + (12 if match[4] == "p" else 0)
    value = hours + int(match[2]) / 60 + float(match[3] or 0) / 3600
    return Reading(value, value, form=LONG_CLOCK if match[3] or match[4] else SHORT_CLOCK)


def is_number(value: Any) -> bool:
    reading = read_number(value)
    return reading is not BLANK and reading.fits and not reading.unit
