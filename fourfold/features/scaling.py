"""Standardising numbers so that neither a blank nor an outlier harms the other rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_HUGE = 1e100
_FARTHEST = 1e4  # standard deviations, which float32 arithmetic survives
_QUANTILE_ROWS = 50_000
_SMALLEST_SCALE = 0.2  # of a usual step, or a value that is rarely set would be a huge input


@dataclass(frozen=True)
class Scale:
    """Values pass unchanged from `low` to `high`, and grow as a logarithm beyond them."""

    fill: float
    mean: float
    deviation: float
    low: float = -_HUGE
    high: float = _HUGE
    spread: float = 1.0

    @classmethod
    def choose(cls, values: np.ndarray, *, draw_in: bool) -> tuple[Scale, bool]:
        """The scale for some values, and whether they are continuous, as two values are not."""
        least, most = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        continuous = any(((v != least) & (v != most)).any() for v in (values[:100], values))
        if continuous or least == most:
            return cls.fit(values, draw_in=draw_in), continuous
        return cls.of_indicator(float(np.mean(values == most)), least, most), False

    @classmethod
    def fit(cls, values: np.ndarray, *, draw_in: bool) -> Scale:
        """`values` holds no blanks."""
        if not len(values):
            return cls(0.0, 0.0, 1.0)
        least, most = float(values.min()), float(values.max())
        if max(-least, most) > _HUGE:
            values = values.clip(-_HUGE, _HUGE)
        sample = np.sort(values[:: len(values) // _QUANTILE_ROWS + 1])
        places = np.rint(np.array([0.05, 0.25, 0.5, 0.75, 0.95]) * (len(sample) - 1)).astype(int)
        bottom, lower, median, upper, top = sample[places].tolist()
        if least == most:
            return cls(median, median, max(1.0, abs(median)), median, median)
        if not draw_in:
            return cls(median, float(values.mean()), float(values.std()) or 1.0)
        spread = max(upper - lower, (top - bottom) / 4)
        if not spread:  # nearly all one value, as a column of rare payments is
            spread = float(np.median(np.abs(values[values != median] - median).tolist() or [1.0]))
        low, high = min(lower - 3 * spread, bottom), max(upper + 3 * spread, top)
        if least < low or most > high:
            # However far out a few values are, they must not set the scale of the rest.
            drawn = _draw_in(values, low, high, spread)
            values = drawn.clip(low - 3 * spread, high + 3 * spread, out=drawn)
        deviation = max(float(values.std()), _SMALLEST_SCALE * spread)
        return cls(median, float(values.mean()), deviation, low, high, spread)

    @classmethod
    def of_indicator(cls, share: float, off: float = 0.0, on: float = 1.0) -> Scale:
        """For a column of two values, which is `on` in `share` of the rows."""
        off, on = max(off, -_HUGE), min(on, _HUGE)
        mean = off + share * (on - off)
        deviation = max((share * (1 - share)) ** 0.5, _SMALLEST_SCALE) * (on - off)
        return cls(mean, mean, deviation or 1.0, off, on, (on - off) or 1.0)


def standardised(indicators: np.ndarray, shares: list[float]) -> np.ndarray:
    scales = [Scale.of_indicator(share) for share in shares]
    centred = indicators - np.array([scale.mean for scale in scales])
    return (centred / np.array([scale.deviation for scale in scales])).astype(np.float32)


def _draw_in(values: np.ndarray, low: Any, high: Any, spread: Any) -> np.ndarray:
    inside = np.minimum(np.maximum(values, low), high)
    if len(places := np.flatnonzero(inside != values)):
        far = np.unravel_index(places, values.shape)
        excess = (values[far] - inside[far]).clip(-_HUGE, _HUGE)
        unit = np.maximum(np.broadcast_to(spread, values.shape)[far], 1 / _HUGE)
        inside[far] += np.copysign(unit * np.log1p(np.abs(excess) / unit), excess)
    return inside


class Scaler:
    """Applies many scales at once, so that one row costs a few array operations in all."""

    def __init__(self, scales: list[Scale]) -> None:
        fields = np.array([list(vars(scale).values()) for scale in scales]).reshape(-1, 6)
        self._fill, self._mean, self._deviation, *self._bounds = fields.T[:, :, None]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """`values` is (scales, rows), and is overwritten."""
        np.copyto(values, self._fill, where=np.isnan(values))
        scaled = _draw_in(values, *self._bounds)
        scaled -= self._mean
        scaled /= np.maximum(self._deviation, 1 / _HUGE)
        return np.minimum(np.maximum(scaled, -_FARTHEST, out=scaled), _FARTHEST, out=scaled)
