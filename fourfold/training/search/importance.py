"""A plot of which settings mattered: the candidates' scores against each setting's values."""

import json
from typing import Any

import numpy as np

from ...core.charts import Axis, Chart, Curve, Series, svg_file

_MOST_GROUPS = 6


def groups_of(values: list[Any]) -> dict[str, list[int]]:
    """The places of each value. Many different numbers go into a few ranges."""
    if all(type(value) in (int, float) for value in values):
        distinct = sorted(set(values))
        parts = np.array_split(distinct, len(distinct) if len(distinct) <= _MOST_GROUPS else 4)
        return {
            f"{part[0]:g}" if len(part) == 1 else f"{part[0]:.3g} to {part[-1]:.3g}": [
                place for place, value in enumerate(values) if part[0] <= value <= part[-1]
            ]
            for part in parts
        }
    names = [value if isinstance(value, str) else json.dumps(value) for value in values]
    return {
        name: [place for place, other in enumerate(names) if other == name]
        for name in sorted(set(names))
    }


def explained_share(groups: dict[str, list[int]], scores: np.ndarray) -> float:
    """How much of the scores' variance lies between the groups."""
    total = np.square(scores - scores.mean()).sum()
    between = sum(
        len(each) * (scores[each].mean() - scores.mean()) ** 2 for each in groups.values()
    )
    return float(between / total) if total > 1e-20 else 0.0


def importance_plot(
    values: dict[str, list[Any]], scores: list[float], metric: str, chosen: int
) -> str:
    """An SVG with a chart for each setting, the one that explains most first."""
    figures, charts = np.array(scores), []
    for key, each in values.items():
        groups = groups_of(each)
        places = np.zeros(len(figures))
        for place, members in enumerate(groups.values()):
            places[members] = place
        means = np.array([figures[members].mean() for members in groups.values()])
        share = explained_share(groups, figures)
        chart = Chart(
            f"{key} goes with {share:.0%} of the variation in cross-validated {metric}",
            "A dot is a candidate, orange is the chosen one, and the line joins the means.",
            Axis(key, -0.5, len(groups) - 0.5, 1, tuple(name[:20] for name in groups)),
            Axis.around(metric, figures),
            [
                Series(Curve(np.arange(len(groups)), means), "other"),
                Series(Curve(places, figures), "dots"),
                Series(Curve(places[[chosen]], figures[[chosen]]), "accent"),
            ],
        )
        charts.append((-share, key, chart))
    return svg_file([chart for *_, chart in sorted(charts)])
