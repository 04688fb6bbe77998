"""The page: try one input, score a file, read the model card."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from ...core.errors import FourfoldError
from ...features.feature import Reason
from ...model.batch import Summary, predict_file
from ...model.heads import Head
from ...model.manifest import CARD
from ...model.model import Bundle
from ...model.pieces import loose_suffixes
from ...releases.locate import load
from . import drawing
from .controls import ask, mark
from .forecasts import forecast_file
from .uploads import once_for, saved

_MOST_CLASSES = 8
_PREVIEW_ROWS = 200


def show_page(bundle: Path) -> None:
    model = st.cache_resource(show_spinner=False)(load)(bundle)
    manifest = model.manifest
    st.set_page_config(page_title=f"{manifest.name} - Fourfold", layout="wide")
    st.title(drawing.as_label(manifest.name), anchor=False)
    st.caption(f"Fourfold model {manifest.id}")
    tabs: dict[str, Any] = {"Try it": _try_one, "Score a file": _score_file}
    tabs = ({"Forecast": forecast_file} if manifest.is_forecast else tabs) | {"Model card": _card}
    for tab, show in zip(st.tabs(list(tabs)), tabs.values(), strict=True):
        with tab:
            try:
                show(model)
            except FourfoldError as error:
                st.html(drawing.notice(str(error)))


def _try_one(model: Bundle) -> None:
    question, result = st.columns(2, gap="large")
    with question:
        given = _ask_row(model)
    if given is None:
        result.caption("The prediction appears here.")
        return
    rows = model.encoder.read([given])
    answers = model.answer(rows, explain=True)
    [answer] = answers.records()
    with question:
        for feature in model.features:
            own = [r for r in answer[model.heads[0].reasons] if r["column"] == feature.name]
            mark(feature, rows[feature.name], own)
    with result:
        for head in model.heads:
            _show_answer(head, answer)
            _show_reasons(model, head, answer[head.reasons])
        if note := Summary(1, Counter(answers.unseen)).unseen_note():
            st.html(drawing.notice(note))


def _ask_row(model: Bundle) -> dict[str, Any] | None:
    """None until there is something to predict from."""
    small = [feature for feature in model.features if not feature.has_parts]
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


def _show_answer(head: Head, answer: dict[str, Any]) -> None:
    shown = head.target.headline([answer[name] for name in head.columns], head.decision)
    st.html(drawing.headline(head.target.name, shown.answer, shown.detail))
    if shares := sorted(shown.probabilities, key=lambda pair: -pair[1])[:_MOST_CLASSES]:
        st.subheader("Probabilities", anchor=False)
        st.html(drawing.probability_bars(shares))


def _show_reasons(model: Bundle, head: Head, reasons: list[Reason]) -> None:
    st.subheader("Reasons", anchor=False)
    if not reasons:
        st.caption("Nothing here moves the prediction from a typical one. Change an input.")
        return
    st.html(drawing.reason_bars(model.encoder, reasons))
    others = dict.fromkeys(model.encoder.by_name[each["column"]].stand_in for each in reasons)
    st.caption(f"How far each moved {head.target.explained}, against {' or '.join(others)}.")


def _score_file(model: Bundle) -> None:
    label = "A table with the model's columns: CSV, Excel, Parquet or JSON Lines"
    if loose_suffixes(model.encoder):
        label = f"A .zip with a file for each {model.features[0].column.type}, or a table"
    elif any(feature.names_files for feature in model.features):
        label = "A .zip of a table with the model's columns, and the images that it names"
    upload = st.file_uploader(label, key="file")
    explain = st.checkbox("Add reasons (slower)")
    if upload is None:
        return
    job = (upload.file_id, explain)
    summary, content, preview = once_for(job, lambda: _scored(model, upload, explain))
    st.text(f"Predicted {summary.rows:,} row(s). {summary.unseen_note()}")
    st.download_button("Download the predictions", content, "predictions.csv", "text/csv")
    st.dataframe(preview, hide_index=True)


def _scored(model: Bundle, upload: Any, explain: bool) -> tuple[Summary, bytes, pd.DataFrame]:
    with saved(upload) as (source, target):
        summary = predict_file(model, source, target, explain=explain, confined=True)
        preview = pd.read_csv(target, nrows=_PREVIEW_ROWS, dtype=str, keep_default_na=False)
        return summary, target.read_bytes(), preview


def _card(model: Bundle) -> None:
    card = model.manifest.checked(CARD).read_text(encoding="utf-8")
    st.markdown(card.partition("\n")[2].replace("\n## ", "\n#### "))
