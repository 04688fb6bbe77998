"""Charts as positions in percent. The page draws them at any width, and its text stays sharp."""

import math
from dataclasses import dataclass

import numpy as np

from ..evaluation.curves import Curve


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    step: float

    @classmethod
    def shares(cls, title: str) -> "Axis":
        return cls(title, 0, 1, 0.2)

    @classmethod
    def around(cls, title: str, values: np.ndarray, *, least_step: float = 0) -> "Axis":
        """Reach from a round number below the values to one above, in at most five steps."""
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
        if high - low <= 1e-9 * abs(high):
            margin = abs(high) / 10 or 1
            low, high = low - margin, high + margin
        unit = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(
            step
            for step in (max(unit * factor, least_step) for factor in (1, 2, 5, 10, 20))
            if math.ceil(high / step) - math.floor(low / step) <= 5
        )
        return cls(title, math.floor(low / step) * step, math.ceil(high / step) * step, step)

    def place(self, values: np.ndarray | float) -> np.ndarray:
        return np.round(100 * (np.asarray(values) - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = np.arange(self.low, self.high + self.step / 2, self.step)
        scale, suffix = next(
            (scale, suffix)
            for scale, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, ""))
            if scale == 1 or (self.step >= scale / 10 and np.abs(values).max() >= scale)
        )
        decimals = max(0, -math.floor(math.log10(self.step / scale) + 1e-9))
        return [
            (float(self.place(value)), f"{value / scale:z,.{decimals}f}{suffix}")
            for value in values
        ]


@dataclass(frozen=True)
class Series:
    curve: Curve
    style: str  # a class in style.css: main, other, accent, guide, dots or marked
    label: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    x: Axis
    y: Axis
    series: list[Series]

    def points(self, series: Series) -> list[tuple[float, float]]:
        """From the top left. What lies far off the chart is held just beyond its edge."""
        across, down = self.x.place(series.curve.x), np.round(100 - self.y.place(series.curve.y), 2)
        points = np.column_stack([across, down])
        return [(x, y) for x, y in points[np.isfinite(points).all(axis=1)].clip(-999, 999).tolist()]


def guide(x: tuple[float, float], y: tuple[float, float], label: str = "") -> Series:
    return Series(Curve(np.array(x), np.array(y)), "guide", label)
