"""A plot of which settings mattered: the candidates' scores against each setting's values."""

import json
from html import escape
from typing import Any

import numpy as np

_MOST_GROUPS = 6
_WIDTH, _LEFT, _RIGHT, _ROW = 560, 150, 536, 22
_INK, _FAINT, _DOT, _CHOSEN = "#1f2933", "#d9dee5", "#2f6fb3", "#d9730d"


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
    """An SVG with a panel a setting, the one that explains most first."""
    figures = np.array(scores)
    low, high = figures.min(), figures.max()
    across = _LEFT + (figures - low) / ((high - low) or 1) * (_RIGHT - _LEFT)
    panels = {key: groups_of(each) for key, each in values.items()}
    shares = {key: explained_share(groups, figures) for key, groups in panels.items()}

    shapes = [
        _text(8, 20, "Which settings mattered", 'font-weight="600" font-size="15"'),
        _text(
            8, 39, "A dot is a candidate, orange is the chosen one, and a bar is a value's mean."
        ),
    ]
    y = 44
    for key in sorted(panels, key=lambda key: -shares[key]):
        y += _ROW + 8
        title = f"{key} goes with {shares[key]:.0%} of the variation"
        shapes.append(_text(8, y, title, 'font-weight="600"'))
        for name, places in panels[key].items():
            y += _ROW
            shapes.append(_text(_LEFT - 14, y + 4, name[:20], 'text-anchor="end"'))
            shapes.append(f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="{_FAINT}"/>')
            for place in sorted(places, key=lambda place: place == chosen):
                paint = f'fill="{_CHOSEN}"' if place == chosen else f'fill="{_DOT}" opacity=".55"'
                shapes.append(f'<circle cx="{across[place]:.1f}" cy="{y}" r="4.5" {paint}/>')
            mean = across[places].mean()
            shapes.append(f'<path d="M{mean:.1f} {y - 8}v16" stroke="{_INK}" stroke-width="2"/>')
    y += _ROW + 6
    shapes.append(_text(_LEFT, y, f"{low:.4g}", 'text-anchor="middle"'))
    shapes.append(_text(_RIGHT, y, f"{high:.4g}", 'text-anchor="middle"'))
    shapes.append(
        _text((_LEFT + _RIGHT) // 2, y, f"cross-validated {metric}", 'text-anchor="middle"')
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y + 12}" width="{_WIDTH}" '
        f'font-family="system-ui, sans-serif" font-size="13" fill="{_INK}">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _text(x: int, y: int, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(words)}</text>'
