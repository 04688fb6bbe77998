"""The controls that a feature can ask for. Each starts at a typical value and can be cleared."""

import math
from collections.abc import Callable
from typing import Any

import streamlit as st

from ...features.feature import Feature, Reason
from .. import limits
from .drawing import as_label, legend, marked_image, marked_text

Facts = dict[str, Any]

_LARGEST_WHOLE = 2**53 - 1  # of a browser's numbers


# Streamlit drops what was typed into a list unless Enter follows, so leaving the field sends one.
# It would also take "female", pasted over "male", for "fe" typed into it, so the old
# value is replaced first.
KEEP_TYPING = """<script>
if (!window.keepsTyping) {
  window.keepsTyping = true;
  let edited = null;
  const on = (name, act) => window.addEventListener(name, act, true);
  const enter = () => edited?.dispatchEvent(
    new KeyboardEvent("keydown", {key: "Enter", code: "Enter", bubbles: true, cancelable: true}));
  const {set} = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
  on("input", event => {
    const {target, data} = event;
    edited = target.matches("[role=combobox]") ? target : null;
    if (!edited || data !== target.value || data.length < 2) return;
    event.stopImmediatePropagation();
    for (const text of ["?", data]) {
      set.call(target, text);
      target.dispatchEvent(new Event("input", {bubbles: true}));
    }
  });
  on("keydown", ({key}) => {
    if (key === "Tab") enter();
    if (key === "Enter" || key === "Escape") edited = null;
  });
  on("pointerdown", ({target}) => {
    if (target === edited) return;
    if (!target.closest("[role=listbox]")) enter();
    edited = null;
  });
}
</script>"""


def ask(feature: Feature) -> Any:
    return _CONTROLS[feature.control](feature.describe(), as_label(feature.name), feature.typical)


def mark(feature: Feature, cell: Any, reasons: list[Reason], meanings: tuple[str, str]) -> None:
    """Show a text or an image with its reasons marked in it."""
    if feature.shown_as == "quote" and cell.tolist()[0]:
        st.html(marked_text(cell.tolist()[0], reasons))
    elif feature.shown_as == "picture" and feature.shown(cell)[0]:
        st.image(marked_image(cell[0], reasons), caption="As the network sees it")
    if reasons and feature.has_parts:
        st.html(legend(meanings))


def _key(column: Facts, typical: Any, form: str = "") -> str:
    """Streamlit lets a widget be cleared only if its first value comes through the state."""
    key = f"{column['type']}{form}:{column['name']}"  # the next model may read it otherwise
    st.session_state.setdefault(key, typical)
    return key


def _number(column: Facts, label: str, typical: Any) -> float | None:
    low, high = column["min"], column["max"]
    if column["integer"] and max(abs(low), abs(high)) < _LARGEST_WHOLE:
        kind, step, form, ends = int, 1, "%d", f"{int(low):,} to {int(high):,}"
    else:
        step = 10.0 ** (math.floor(math.log10(min(high - low, 1e300) or 1)) - 1)
        kind, form, ends = float, "%.10g", f"{_brief(low)} to {_brief(high)}"
    value = st.number_input(
        f"{label} :gray[({ends})]",
        value=None,
        step=step,
        format=form,
        key=_key(column, None if typical is None else kind(typical), form),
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
        filter_mode="contains",
    )


def _boolean(column: Facts, label: str, typical: Any) -> Any:
    key = _key(column, typical, str(column["categories"]))
    return st.segmented_control(label, column["categories"], format_func=as_label, key=key)


def _date(column: Facts, label: str, typical: Any) -> str | None:
    """Streamlit's calendar keeps a typed date to itself until a click elsewhere."""
    label = f"{label} :gray[({column['min'][:10]} to {column['max'][:10]})]"
    return _line(column, label, typical and typical.replace("T", " "))


def _text(column: Facts, label: str, _: Any) -> str:
    text = st.text_area(label, key=_key(column, ""), height=160, max_chars=limits.CELL_CHARACTERS)
    return text or ""


def _line(column: Facts, label: str, typical: Any) -> str | None:
    key = _key(column, None if typical is None else str(typical))
    return st.text_input(label, key=key, placeholder="blank", live="600ms") or None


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
