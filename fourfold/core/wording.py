"""How scores and cells are named and written for people."""

import math
import re
from collections.abc import Sequence
from typing import Any

METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "f1": "F1",
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "log_loss": "log loss",
    "loss": "loss",
    "cost": "cost per row",
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "pinball": "pinball loss",
    "mase": "MASE",
    "smape": "sMAPE",
    "coverage": "coverage",
}


def figure(
    value: float | None, *, like: float | None = None, signed: bool = False, finer: int = 0
) -> str:
    """About three significant digits, or as many decimals as `like` gets, and `finer` more."""
    if value is None or not math.isfinite(value):
        return "n/a"
    size = abs(value if like is None or not math.isfinite(like) else like)
    sign = "+" if signed else ""
    if size and not 1e-6 <= size < 1e9:
        return f"{value:{sign}.2e}"
    power = math.floor(math.log10(size)) if size else -1
    decimals = 3 if -2 <= power <= 0 else max(0, 2 - power)
    decimals += 0.9995 <= size < 1  # nearly perfect must not read as perfect
    return f"{value:{sign}z,.{decimals + finer}f}"


def capitalised(text: str) -> str:
    return text if text[1:2].isupper() else text[:1].upper() + text[1:]  # as in sMAPE


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Columns padded for a terminal. The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The cells must already be Markdown."""
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown_block(text: str) -> str:
    """For text that may quote the user's data: an indented block is never read as Markdown."""
    return "".join(f"    {line}\n" for line in text.splitlines())


def shortened(value: object, most: int) -> str:
    text = str(value)
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def told_apart(values: Sequence[object], most: int) -> list[str]:
    """Shortened, but never until two look alike."""
    whole, half = [*map(str, values)], (most - 1) // 2
    ends = [f"{text[:half]}…{text[-half:]}" if len(text) > most else text for text in whole]
    for names in ([shortened(text, most) for text in whole], ends):
        if len(set(names)) == len(set(whole)):
            return names
    return whole


def interval_width(half_widths: list[float]) -> str:
    least, most = figure(min(half_widths)), figure(max(half_widths))
    return f"±{most}" if least == most else f"±{least} to ±{most}, by the size of the prediction"


def cell_text(value: Any) -> str:
    if value is None:
        return "(blank)"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
    return str(value)


def code_span(value: Any) -> str:
    """A user's text as a code span, in which Markdown and HTML mean nothing."""
    text = " ".join(str(value).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{text}{fence}" if fence == "`" else f"{fence} {text} {fence}"


def code_spans(values: list[Any], most: int = 12) -> str:
    rest = len(values) - most
    return ", ".join(map(code_span, values[:most])) + f" and {rest:,} more" * (rest > 0)


def in_words(items: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def markdown_text(text: str) -> str:
    """Stays text, whatever it holds."""
    return re.sub(r"[\\`*_\[\]<>&|~#!$]", r"\\\g<0>", " ".join(text.split()))
