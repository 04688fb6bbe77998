"""The Vega-Lite template by which `dvc plots` draws the files of `evaluation/plots.py`."""

from pathlib import Path
from typing import Any

from fourfold.core.disk import write_json

TEMPLATE_FILE = ".dvc/plots/fourfold.json"


def _named(field: str, otherwise: str) -> dict[str, str]:
    """From the first or last point, since an earlier version's files name nothing."""
    points = "data('points')"
    return {"expr": f"{points}[0].{field} || peek({points}).{field} || '{otherwise}'"}


def plot_template() -> dict[str, Any]:
    axes = {
        axis: {
            "field": axis,
            "type": "quantitative",
            "scale": {"zero": False},
            "axis": {"title": _named(f"{axis}_name", axis)},
        }
        for axis in "xy"
    }
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
        "data": {"name": "points", "values": "<DVC_METRIC_DATA>"},
        "title": {"text": _named("title", "<DVC_METRIC_TITLE>")},
        "width": 400,
        "height": 300,
        "transform": [
            {"calculate": "toNumber(datum.x)", "as": "x"},
            {"calculate": "toNumber(datum.y)", "as": "y"},
            {"calculate": "datum.rows || 'test'", "as": "rows"},
        ],
        "params": [{"name": "zoom", "select": "interval", "bind": "scales"}],
        "mark": {"type": "line", "tooltip": True, "clip": True},
        "encoding": axes
        | {
            "color": "<DVC_METRIC_COLOR>",
            "strokeDash": {"field": "rows", "type": "nominal", "title": "Rows"},
        },
    }


def add_template(root: Path) -> bool:
    """Whether it was missing. One that is there may have been edited, and stays."""
    if is_missing := (root / ".dvc").is_dir() and not (root / TEMPLATE_FILE).exists():
        write_json(root / TEMPLATE_FILE, plot_template())
    return is_missing
