"""Charts as SVG. Positions are in percent, so they fit any width and the text stays sharp."""

import math
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import numpy as np

_COLOURS = {"main": "#2f5fd0", "marked": "#2f5fd0", "dots": "#2f5fd0", "accent": "#d9730d"}
_FAINT = "#8a94a6"


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    step: float
    names: tuple[str, ...] = ()  # of the places 0, 1 and so on, in place of numbers

    @classmethod
    def shares(cls, title: str) -> Axis:
        return cls(title, 0, 1, 0.2)

    @classmethod
    def around(cls, title: str, values: np.ndarray, *, least_step: float = 0) -> Axis:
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
        if self.names:
            return [(float(self.place(at)), name) for at, name in enumerate(self.names)]
        values = np.arange(self.low, self.high + self.step / 2, self.step)
        scale, suffix = next(
            (scale, suffix)
            for scale, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, ""))
            if scale == 1 or (self.step >= scale / 10 and np.abs(values).max() >= scale)
        )
        decimals = max(0, -math.floor(math.log10(self.step / scale) + 1e-9))
        return [
            (
                float(self.place(value)),
                f"{value / scale:z,.{decimals}f}{suffix}" if value or not suffix else "0",
            )
            for value in values
        ]


@dataclass(frozen=True)
class Series:
    curve: Curve
    style: str  # a line (main, other, accent, guide), dots, both (marked), or "band main"
    label: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    x: Axis
    y: Axis
    series: list[Series]

    def svg(self) -> str:
        """The plot's content. A page's styles win over the colours given here."""
        shapes = []
        for place, label in self.y.ticks:
            y = f"{100 - place:.2f}%"
            shapes.append(f'<line class="rule" x2="100%" y1="{y}" y2="{y}" stroke="#e3e7ed"/>')
            shapes.append(_text(label, "-8", y, 4, "end"))
        for place, label in self.x.ticks:
            # A long name at either end would hang over the edge.
            anchor = {0: "start", 100: "end"}.get(round(place)) if len(label) > 7 else None
            shapes.append(_text(label, f"{place}%", "100%", 18, anchor or "middle"))
        shapes.append(_text(self.x.title, "50%", "100%", 37))
        return "\n".join([*shapes, *map(self._drawn, self.series)])

    def _drawn(self, series: Series) -> str:
        """What lies far off the chart is held just beyond its edge."""
        across, down = self.x.place(series.curve.x), np.round(100 - self.y.place(series.curve.y), 2)
        points = np.column_stack([across, down])
        points = points[np.isfinite(points).all(axis=1)].clip(-999, 999).tolist()
        style, colour, drawn = series.style, _COLOURS.get(series.style.split()[-1], _FAINT), ""
        if style != "dots":
            line = " ".join(f"{x},{y}" for x, y in points)
            shape = (
                f'polygon fill="{colour}" opacity=".2"'
                if style.startswith("band")
                else f'polyline fill="none" stroke="{colour}" stroke-width="2"'
            )
            drawn = (
                '<svg viewBox="0 -1 100 102" y="-1%" height="102%" preserveAspectRatio="none">'
                f'<{shape} class="{style}" vector-effect="non-scaling-stroke" '
                f'points="{line}"/></svg>'
            )
        if style in ("dots", "marked") or len(points) == 1:
            radius = 2.5 if len(points) > 100 else 4
            dots = (
                f'<circle cx="{x}%" cy="{y}%" r="{radius}"/>' for x, y in points if 0 <= y <= 100
            )
            drawn += f'<g class="{style}" fill="{colour}">{"".join(dots)}</g>'
        return drawn


def svg_file(charts: list[Chart]) -> str:
    """The charts one below another, as a picture that needs no page."""
    panels = "".join(
        _text(chart.title, "8", str(250 * place), 22, "start")
        + _text(chart.note, "8", str(250 * place), 40, "start")
        + f'<svg x="64" y="{250 * place + 56}" width="480" height="144" overflow="visible">'
        + f"{chart.svg()}</svg>\n"
        for place, chart in enumerate(charts)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 560 {250 * len(charts)}" '
        'width="560" font-family="system-ui, sans-serif" font-size="12">'
        f'<rect width="100%" height="100%" fill="white"/>\n{panels}</svg>\n'
    )


def _text(words: str, x: str, y: str, down: int, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" dy="{down}" text-anchor="{anchor}">{escape(words)}</text>'


def guide(x: tuple[float, float], y: tuple[float, float], label: str = "") -> Series:
    return Series(Curve(np.array(x), np.array(y)), "guide", label)
