"""A series with its forecasts, for the report and the page."""

from typing import NamedTuple

import numpy as np

from ..core.charts import Axis, Chart, Curve, Series
from ..core.wording import shortened
from .windows import Windows

_MOST_STEPS = 600


class Stretch(NamedTuple):
    """One forecast with its band."""

    origin: int  # the tick before its first step
    points: np.ndarray
    low: np.ndarray
    high: np.ndarray


def series_chart(
    windows: Windows,
    series: int,
    title: str,
    note: str,
    ahead: Stretch | None,
    earlier: list[Stretch],
) -> Chart:
    panel, design = windows.panel, windows.design
    own = panel.take(panel.series == series)
    own, horizon = own.take(own.filled), design.horizon
    now = int(own.ticks[-1])
    shown = min(max(5 * horizon, 4 * design.season, 40), max(_MOST_STEPS, 2 * horizon))
    first = max(min([now - shown, *(each.origin for each in earlier)]), own.ticks[0])
    own, quarter = own.take(own.ticks >= first), -((first - now - horizon) // 4)

    def curve(ticks: np.ndarray, values: np.ndarray) -> Curve:
        return Curve((ticks - first) / quarter, values)

    lines = []
    for place, each in enumerate([ahead, *earlier]):
        if each is None:
            continue
        ticks, style = each.origin + np.arange(1, horizon + 1), "accent" if place else "main"
        if horizon == 1:  # a band needs a width
            ticks, each = ticks + np.array([-0.3, 0.3]), Stretch(0, *np.repeat(each[1:], 2, axis=1))
        outline = curve(np.append(ticks, ticks[::-1]), np.append(each.low, each.high[::-1]))
        label = ("forecast", "backtests", "")[min(place, 2)]
        lines += [Series(outline, f"band {style}"), Series(curve(ticks, each.points), style, label)]
    lines.insert(0, Series(curve(own.ticks, own.values), "other", "actual"))
    clock, values = design.subject.clock, np.concatenate([each.curve.y for each in lines])
    names = [clock.shown(first + quarter * place) for place in range(5)]
    # Five whole times don't fit side by side on a phone.
    names = [name[:16] if place in (0, 2, 4) else "" for place, name in enumerate(names)]
    x = Axis(shortened(design.subject.time, 40), 0, 4, 1, tuple(names))
    return Chart(title, note, x, Axis.around(shortened(design.subject.target, 30), values), lines)
