"""The tab with a form for one input, and the answer beside it."""

from typing import Any

import streamlit as st

from ...core.errors import listing
from ...files.cells import CellError
from ...model.heads import Head
from ...model.model import Bundle
from ...targets.target import Headline
from . import drawing
from .controls import ask, mark

_MOST_CLASSES = 8


def try_one(model: Bundle) -> None:
    question, result = st.columns(2, gap="large")
    result = result.container(key="answer")
    with question:
        given = _ask_row(model)
    if given is None:
        result.caption("The prediction appears here.")
        return
    try:
        rows = model.encoder.read([given])
        answers = model.answer(rows, explain=True)
    except CellError as error:  # a form has no row to name
        result.html(drawing.notice(error.problem) + drawing.answer_bar([error.problem]))
        return
    [answer], first = answers.records(), model.heads[0]
    with question:
        for feature in model.features:
            own = [each for each in answer[first.reasons] if each["column"] == feature.name]
            mark(feature, rows[feature.name], own, _meanings(first, answer))
    with result:
        _show_answers(model, answer)
        typical = {each.name for each in model.features if given[each.name] == each.typical}
        if new := [name for name in answers.unseen if name not in typical]:
            note = f"The model has seen nothing like this {listing(new)}, so trust it less."
            st.html(drawing.notice(note, role="status"))
        for head in model.heads:
            _show_details(model, head, answer)


def _ask_row(model: Bundle) -> dict[str, Any] | None:
    """None until there is something to predict from."""
    small = [feature for feature in model.features if not feature.has_parts]
    if small:
        st.caption("The form starts with typical values. Change any, or leave it blank.")
    row = {}
    for start in range(0, len(small), 2):
        for place, feature in zip(st.columns(2), small[start : start + 2], strict=False):
            with place:
                row[feature.name] = ask(feature)
    large = [feature for feature in model.features if feature.has_parts]
    row |= {feature.name: ask(feature) for feature in large}
    # A text counts once it loses the focus, which a button makes plain.
    is_sent = any(each.control == "text" for each in large) and st.button("Predict", type="primary")
    return row if small or is_sent or any(row.values()) else None


def _headline(head: Head, answer: dict[str, Any]) -> Headline:
    return head.target.headline([answer[name] for name in head.columns], head.decision)


def _show_answers(model: Bundle, answer: dict[str, Any]) -> None:
    shown = {head.target.name: _headline(head, answer) for head in model.heads}
    st.html(
        drawing.headlines(shown)
        + drawing.answer_bar([f"{name}: {each.answer}" for name, each in shown.items()])
    )


def _meanings(head: Head, answer: dict[str, Any]) -> tuple[str, str]:
    """Of a reason's two colours."""
    name, shown = head.target.name, _headline(head, answer)
    if not (shares := dict(shown.probabilities)):
        return f"raises {name}", f"lowers {name}"
    # A row may have several tags or none, and its reasons are about the likeliest.
    label = shown.answer if shown.answer in shares else max(shares, key=shares.__getitem__)
    return f"makes “{label}” more likely", "less likely"


def _show_details(model: Bundle, head: Head, answer: dict[str, Any]) -> None:
    whose = f" for {drawing.as_label(head.target.name)}" * (len(model.heads) > 1)
    shares = sorted(_headline(head, answer).probabilities, key=lambda pair: -pair[1])
    if shares:
        st.markdown(f"**Probabilities{whose}**")
        st.html(drawing.probability_bars(shares[:_MOST_CLASSES]))
    st.markdown(f"**Reasons{whose}**")
    if not (reasons := answer[head.reasons]):
        st.caption("Nothing here moves the prediction from a typical one. Change an input.")
        return
    st.html(
        drawing.legend(_meanings(head, answer))
        + drawing.reason_bars(model.encoder, reasons, in_points=bool(shares))
    )
    others = dict.fromkeys(model.encoder.by_name[each["column"]].stand_in for each in reasons)
    moved = "the probability, in percentage points" if shares else "the prediction"
    st.caption(f"How far each moves {moved}, compared with {' or '.join(others)}.")
