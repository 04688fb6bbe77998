"""A value of the user's data, as a person would write it."""

from typing import Any

import pandas as pd


def cell_text(value: Any) -> str:
    if pd.isna(value):
        return "(blank)"
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
    return str(value)
