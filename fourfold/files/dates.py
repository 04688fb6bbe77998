"""Dates as people write them, read as seconds since 1970. A stated time zone becomes UTC."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

from .cells import MISSING_AMOUNT, fold
from .numbers import BLANK, NEITHER, Reading, read_number

_EPOCH = datetime(1970, 1, 1)
_DAY = 86_400
_SERIAL_OF_EPOCH = 25_569  # spreadsheets count days from the end of 1899
_LAST_SERIAL = 110_000

_ISO = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.,]+(?:Z| ?[-+][0-9:]+)?)?|[0-9]{8}T[0-9]{6}Z?"
)
_PLAIN_ISO = re.compile(r"(?:[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]{5,15})?)?")
_TIME = r"(?:,?[t ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?(?: ?(?:z|utc|gmt))?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.\u5e74] ?(\d\d?)[-/.\u6708] ?(\d\d?)[.\u65e5]?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){_TIME}")
_YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NAMED_MONTH = re.compile(rf"(?=.*\b\d{{4}}\b).*{_MONTH}.*|\d\d?[-/ ]{_MONTH}[-/ ]\d\d\b.*")


def read_date(value: Any) -> Reading:
    try:
        if isinstance(value, str) and _ISO.fullmatch(value):
            return _certain(datetime.fromisoformat(value))
        text = fold(value)
        if text in MISSING_AMOUNT:
            return BLANK
        if isinstance(value, date | np.datetime64) or _ISO.fullmatch(text.upper()):
            return _certain(datetime.fromisoformat(text.upper()))
        return _read_spelling(text) if len(text) <= 60 else NEITHER
    except (ValueError, OverflowError):
        return NEITHER


def plain_dates(values: Sequence[Any]) -> np.ndarray | None:
    """Seconds for all values at once, if each is blank or an ISO date with no zone."""
    try:
        if all(map(_PLAIN_ISO.fullmatch, values)):
            return to_seconds(np.array(values, "datetime64[us]"))
    except (TypeError, ValueError):
        pass
    return None


def read_date_or_serial(value: Any) -> Reading:
    """Also read the numbers that stand for dates, which only a known date column may do."""
    if (reading := read_date(value)).fits:
        return reading
    number = read_number(value).usual
    if number is None:
        return NEITHER
    if 1000 <= number < 2200 and number.is_integer():
        return _certain(datetime(int(number), 1, 1))
    if 0 < number < _LAST_SERIAL:
        seconds = float(round((number - _SERIAL_OF_EPOCH) * _DAY))
    elif 1e7 <= number < 1e8:
        digits = str(int(number))
        return read_date(f"{digits[:4]}-{digits[4:6]}-{digits[6:]}")
    elif 1e8 <= number < 1e13:  # Unix time, in seconds or milliseconds
        seconds = number if number < 1e10 else number / 1000
    else:
        return NEITHER
    return Reading(seconds, seconds)


def _read_spelling(text: str) -> Reading:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, *clock = match.groups()
        seconds = _seconds(int(year), int(month), int(day), clock)
        return Reading(seconds, seconds)
    if match := _YEAR_LAST.fullmatch(text):
        first, mark, second, digits, *clock = match.groups()
        if mark == "." and len(first + second + digits) < 6:
            return NEITHER  # a version, such as 1.2.10
        year = int(digits) + (0 if len(digits) == 4 else 1900 if int(digits) >= 69 else 2000)
        month_first = _seconds(year, int(first), int(second), clock)
        day_first = _seconds(year, int(second), int(first), clock)
        if mark == "." and day_first is not None:  # everyone who writes dots puts the day first
            return Reading(day_first, day_first)
        return Reading(month_first, day_first)
    if match := _YEAR_AND_MONTH.fullmatch(text):
        return _certain(datetime(int(match[1]), int(match[2]), 1))
    if _NAMED_MONTH.fullmatch(text):
        return _certain(_parse_words(text))
    return NEITHER


def _parse_words(text: str) -> datetime:
    from dateutil import parser

    # Left alone, the parser takes the century, and unknown zones, from this machine's clock.
    text = re.sub(
        rf"^(\d\d?[-/ ]{_MONTH}[-/ ])(\d\d)\b(?!:)",
        lambda match: f"{match[1]}{19 if int(match[2]) >= 69 else 20}{match[2]}",
        text,
    )
    return parser.parse(
        text.upper(), default=datetime(2000, 1, 1), tzinfos=lambda _, offset: offset or 0
    )


def _seconds(year: int, month: int, day: int, clock: list[Any]) -> float | None:
    hour, minute, second, half = clock
    hours = int(hour or 0)
    if half:
        hours = hours % 12 + (12 if half == "pm" else 0)
    try:
        moment = datetime(year, month, day, hours, int(minute or 0))
    except ValueError:
        return None
    return (moment - _EPOCH).total_seconds() + float(second or 0)


def _certain(moment: datetime) -> Reading:
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    seconds = (moment - _EPOCH).total_seconds()
    return Reading(seconds, seconds)


def to_seconds(moments: np.ndarray) -> np.ndarray:
    return (moments.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def to_moments(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("timedelta64[us]") + np.datetime64(0, "us")


def iso_date(seconds: float) -> str:
    return (_EPOCH + timedelta(seconds=seconds)).isoformat().removesuffix("T00:00:00")
