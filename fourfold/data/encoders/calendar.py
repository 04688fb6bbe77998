"""The parts of a date that a network can learn from."""

from collections.abc import Callable

import numpy as np

_DAY = 86_400
_YEAR = 365.2425 * _DAY


def _day_of_month(seconds: np.ndarray) -> np.ndarray:
    days = (np.nan_to_num(seconds) // _DAY).astype("datetime64[D]")
    return np.where(np.isnan(seconds), np.nan, (days - days.astype("datetime64[M]")).astype(int))


def _wave(wave: Callable[..., np.ndarray], period: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda seconds: wave(seconds % period * (2 * np.pi / period))


# Each part, and the span of training dates below which it is only the passing of time again.
DATE_PARTS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "time of year": (lambda seconds: seconds % _YEAR, 1.1 * _YEAR),
    "season sine": (_wave(np.sin, _YEAR), 1.1 * _YEAR),
    "season cosine": (_wave(np.cos, _YEAR), 1.1 * _YEAR),
    "day of month": (_day_of_month, 60 * _DAY),
    "weekday": (lambda seconds: (seconds // _DAY + 3) % 7, 10 * _DAY),
    "weekend": (lambda seconds: (seconds // _DAY + 3) % 7 // 5, 10 * _DAY),
    "time of day": (lambda seconds: seconds % _DAY, 1.5 * _DAY),
    "hour sine": (_wave(np.sin, _DAY), 1.5 * _DAY),
    "hour cosine": (_wave(np.cos, _DAY), 1.5 * _DAY),
}
