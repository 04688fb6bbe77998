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
LATEST_YEAR = 2068  # that two digits stand for, until a column's other cells say more

# Hours ahead of UTC. Names that stand for several zones, such as IST, are left out.
_ZONES = {
    **dict.fromkeys(("", "z", "ut", "utc", "gmt", "wet"), 0),
    **{"bst": 1, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3},
    **{"sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
    **{"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
    **{"akdt": -8, "akst": -9, "hst": -10},
}

_ISO = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.,]+(?:Z|[-+][0-9:]+)?)?|[0-9]{8}T[0-9]{6}Z?"
)
_PLAIN_ISO = re.compile(r"(?:[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]{5,15})?)?")
_TIME = r"(?:,?[t ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.\u5e74] ?(\d\d?)[-/.\u6708] ?(\d\d?)[.\u65e5]?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){_TIME}")
_YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NAMED_MONTH = re.compile(rf"(?=.*\b\d{{4}}\b).*{_MONTH}.*")
_NAMED_WITH_SHORT_YEAR = re.compile(rf"(\d\d?[-/ ]{_MONTH}[-/ ])(\d\d)\b(?!:)(.*)")
_ZONED = re.compile(
    r"(?P<start>.*?\d:\d\d(?::\d\d(?:\.\d+)?)?+(?: ?[ap]m)?+) ?"
    rf"(?!{_MONTH})(?P<name>[a-z]{{0,4}}) ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?: \(.*\))?(?P<year> \d{4})?"
)


def read_date(value: Any) -> Reading:
    try:
        if isinstance(value, str) and _ISO.fullmatch(value):
            return _certain(datetime.fromisoformat(value))
        text = fold(value)
        if text in MISSING_AMOUNT:
            return BLANK
        if isinstance(value, date | np.datetime64) or _ISO.fullmatch(text.upper()):
            return _certain(datetime.fromisoformat(text.upper()))
        return _read_zoned(text) if len(text) <= 80 else NEITHER
    except ValueError, OverflowError:
        return NEITHER


def plain_dates(values: Sequence[Any]) -> np.ndarray | None:
    """Seconds for all values at once, if each is blank or an ISO date with no zone."""
    try:
        if all(map(_PLAIN_ISO.fullmatch, values)):
            return to_seconds(np.array(list(values), "datetime64[us]"))
    except TypeError, ValueError:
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


def _read_zoned(text: str) -> Reading:
    """The zone is read here, since dateutil turns the sign of GMT+1 round and ignores EST."""
    if not (match := _ZONED.fullmatch(text)) or not (match["name"] or match["sign"]):
        return _read_spelling(text)
    reading = _read_spelling(match["start"] + (match["year"] or ""))
    if match["sign"]:
        hours = (int(match["hours"]) + int(match["minutes"] or 0) / 60) * int(f"{match['sign']}1")
    elif (hours := _ZONES.get(match["name"])) is None:
        return reading._replace(form=match["name"].upper())
    return reading.mapped(lambda seconds: seconds - hours * 3600)._replace(form="UTC")


def year_of(seconds: float) -> int:
    return (_EPOCH + timedelta(seconds=seconds)).year


def in_century(reading: Reading, latest_year: int) -> Reading:
    """A date with a year of two digits, in the hundred years that end with `latest_year`."""

    def move(seconds: float) -> float | None:
        moment = _EPOCH + timedelta(seconds=seconds)
        try:
            return (moment.replace(_full_year(moment.year, latest_year)) - _EPOCH).total_seconds()
        except ValueError:  # 29 February 1900
            return None

    return reading if reading.has_century else reading.mapped(move)


def _full_year(digits: int, latest: int = LATEST_YEAR) -> int:
    return latest - (latest - digits) % 100


def _read_spelling(text: str) -> Reading:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, *clock = match.groups()
        seconds = _seconds(int(year), int(month), int(day), clock)
        return Reading(seconds, seconds)
    if match := _YEAR_LAST.fullmatch(text):
        first, mark, second, digits, *clock = match.groups()
        if mark == "." and len(first + second + digits) < 6:
            return NEITHER  # a version, such as 1.2.10
        year = int(digits) if len(digits) == 4 else _full_year(int(digits))
        month_first = _seconds(year, int(first), int(second), clock)
        day_first = _seconds(year, int(second), int(first), clock)
        if mark == "." and day_first is not None:  # everyone who writes dots puts the day first
            month_first = day_first
        return Reading(month_first, day_first, has_century=len(digits) == 4)
    if match := _YEAR_AND_MONTH.fullmatch(text):
        return _certain(datetime(int(match[1]), int(match[2]), 1))
    # Left alone, the parser takes the century from this machine's clock.
    if match := _NAMED_WITH_SHORT_YEAR.fullmatch(text):
        moment = _parse_words(f"{match[1]}{_full_year(int(match[2]))}{match[3]}")
        return _certain(moment)._replace(has_century=False)
    if _NAMED_MONTH.fullmatch(text):
        return _certain(_parse_words(text))
    return NEITHER


def _parse_words(text: str) -> datetime:
    from dateutil import parser

    return parser.parse(
        text.upper(), default=datetime(2000, 1, 1), tzinfos=lambda _, offset: offset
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
    if has_zone := bool(moment.tzinfo):
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    seconds = (moment - _EPOCH).total_seconds()
    return Reading(seconds, seconds, form="UTC" * has_zone)


def to_seconds(moments: np.ndarray) -> np.ndarray:
    return (moments.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def to_moments(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("timedelta64[us]") + np.datetime64(0, "us")


def iso_date(seconds: float) -> str:
    return (_EPOCH + timedelta(seconds=seconds)).isoformat().removesuffix("T00:00:00")
