"""The controls that a feature can ask for. Each starts at a typical value and can be cleared."""

import math
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

import streamlit as st

from ...features.feature import Feature, Reason
from .. import limits
from .drawing import as_label, marked_image, marked_text

Facts = dict[str, Any]

_LARGEST_WHOLE = 2**53 - 1  # of a browser's numbers


def ask(feature: Feature) -> Any:
    return _CONTROLS[feature.control](feature.describe(), as_label(feature.name), feature.typical)


def mark(feature: Feature, cell: Any, reasons: list[Reason]) -> None:
    """Show a text or an image with its reasons marked in it."""
    if feature.shown_as == "quote" and cell.tolist()[0]:
        st.html(marked_text(cell.tolist()[0], reasons))
    elif feature.shown_as == "picture" and feature.shown(cell)[0]:
        st.image(marked_image(cell[0], reasons), caption="As the network sees it")


def _key(column: Facts, typical: Any) -> str:
    """Streamlit lets a widget be cleared only if its first value comes through the state."""
    key = f"column:{column['name']}"
    st.session_state.setdefault(key, typical)
    return key


def _number(column: Facts, label: str, typical: Any) -> float | None:
    if typical is None:
        return st.number_input(label, value=None, key=_key(column, None), placeholder="blank")
    low, high = column["min"], column["max"]
    if column["integer"] and max(abs(low), abs(high)) < _LARGEST_WHOLE:
        # A whole median keeps the widget on whole numbers.
        typical, step, form, ends = round(typical), 1, "%d", f"{int(low):,} to {int(high):,}"
    else:
        step = 10.0 ** (math.floor(math.log10(min(high - low, 1e300) or 1)) - 1)
        typical, form, ends = float(typical), "%.10g", f"{_brief(low)} to {_brief(high)}"
    value = st.number_input(
        f"{label} :gray[({ends})]",
        value=None,
        step=step,
        format=form,
        key=_key(column, typical),
        placeholder="blank",
    )
    if value is not None and not low <= value <= high:
        st.caption(":orange[Outside the range seen in training.]")
    return value


def _brief(number: float) -> str:
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:,.5g}"


def _category(column: Facts, label: str, typical: Any) -> Any:
    return st.selectbox(
        label,
        column["categories"],
        index=None,
        key=_key(column, typical),
        placeholder="blank",
        accept_new_options=True,
    )


def _boolean(column: Facts, label: str, typical: Any) -> Any:
    return st.segmented_control(
        label, column["categories"], format_func=as_label, key=_key(column, typical)
    )


def _date(column: Facts, label: str, typical: Any) -> Any:
    shared: dict[str, Any] = {"value": None, "format": "YYYY-MM-DD"}
    moment = typical and datetime.fromisoformat(typical)
    ends = [column.get(end) or "" for end in ("min", "max")]
    if moment:
        label = f"{label} :gray[({ends[0][:10]} to {ends[1][:10]})]"
    shared |= {"min_value": date(1, 1, 8), "max_value": date(9999, 12, 24)}
    if any(end[11:].strip("0:") for end in ends):
        value = st.datetime_input(label, key=_key(column, moment), **shared)
    else:
        value = st.date_input(label, key=_key(column, moment and moment.date()), **shared)
    return value and str(value)


def _text(column: Facts, label: str, _: Any) -> str:
    text = st.text_area(label, key=_key(column, ""), height=160, max_chars=limits.CELL_CHARACTERS)
    return text or ""


def _line(column: Facts, label: str, typical: Any) -> str | None:
    return st.text_input(
        label, key=_key(column, None if typical is None else str(typical)), placeholder="blank"
    )


def _image(column: Facts, label: str, _: Any) -> bytes | None:
    upload = st.file_uploader(label, key=f"column:{column['name']}")
    return upload.getvalue() if upload else None


_CONTROLS: dict[str, Callable[[Facts, str, Any], Any]] = {
    "number": _number,
    "choice": _category,
    "switch": _boolean,
    "date": _date,
    "line": _line,
    "text": _text,
    "image": _image,
}
