"""The page: try one input, score a file, read the model card."""

import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import streamlit as st

from ...bundle.batch import Summary, predict_file
from ...bundle.manifest import CARD
from ...bundle.pieces import names_images
from ...bundle.predictor import REASONS, Predictor, load
from ...bundle.reasons import Reason, typical_row
from ...errors import FourfoldError
from ...evaluation.wording import figure
from . import drawing
from .widgets import ask

_MOST_CLASSES = 8
_PREVIEW_ROWS = 200
_STAND_INS = {
    "table": "against that column's typical value",
    "text": "against the text without it",
    "image": "against a plain background",
}
_FILES = {
    "table": "A table with the model's columns: CSV, Excel, Parquet or JSON Lines",
    "text": "A table with the model's text column, or a .zip of .txt files",
    "image": "A .zip of images, or an .npz of arrays",
}


def show_page(bundle: Path) -> None:
    predictor = st.cache_resource(show_spinner=False)(load)(bundle)
    manifest = predictor.manifest
    st.set_page_config(page_title=f"{manifest.name} - Fourfold", layout="wide")
    st.title(drawing.as_label(manifest.name), anchor=False)
    st.caption(f"Fourfold model {manifest.id}")
    tabs = st.tabs(["Try it", "Score a file", "Model card"])
    for tab, show in zip(tabs, (_try_one, _score_file, _card), strict=True):
        with tab:
            try:
                show(predictor)
            except FourfoldError as error:
                st.html(drawing.notice(str(error)))


def _try_one(predictor: Predictor) -> None:
    kind = predictor.encoder.schema.kind
    question, result = st.columns(2, gap="large")
    with question:
        given = {"table": _ask_row, "text": _ask_text, "image": _ask_image}[kind](predictor)
    if given is None:
        result.caption("The prediction appears here.")
        return
    raw: Any = predictor.encoder.read([given])
    answers = predictor.answer_raw(raw, explain=True)
    [answer] = answers.records()
    reasons = answer[REASONS]
    with question:
        if kind == "text":
            st.html(drawing.marked_text("\n\n".join(given.values()), reasons))
        elif kind == "image":
            st.image(drawing.marked_image(raw[0], reasons), caption="As the network sees it")
    with result:
        _show_answer(predictor, answer)
        _show_reasons(predictor, reasons)
        if note := Summary(1, Counter(answers.unseen)).unseen_note():
            st.html(drawing.notice(note))


def _ask_row(predictor: Predictor) -> dict[str, Any]:
    typical, row = typical_row(predictor.encoder), {}
    columns = predictor.encoder.describe()
    for start in range(0, len(columns), 2):
        for place, column in zip(st.columns(2), columns[start : start + 2], strict=False):
            with place:
                row[column["name"]] = ask(column, typical[column["name"]])
    return row


def _ask_text(predictor: Predictor) -> dict[str, Any] | None:
    with st.form("text", border=False):
        row = {column["name"]: ask(column, "") for column in predictor.encoder.describe()}
        is_sent = st.form_submit_button("Predict", type="primary")
    return row if is_sent or any(row.values()) else None


def _ask_image(_: Predictor) -> Any:
    upload = st.file_uploader("An image", key="image")
    return upload and upload.getvalue()


def _show_answer(predictor: Predictor, answer: dict[str, Any]) -> None:
    schema, decision, value = predictor.encoder.schema, predictor.decision, answer["prediction"]
    if not schema.classes:
        detail = ""
        if decision.has_intervals:
            low, high = (figure(answer[name], like=value) for name in predictor.columns[1:])
            detail = f"{100 * (decision.coverage or 0):g}% interval: {low} to {high}"
        st.html(drawing.headline(schema.target, figure(value), detail))
        return
    detail = ""
    if len(schema.classes) == 2 and decision.threshold != 0.5:
        detail = f"The answer is {schema.classes[1]} above {decision.threshold:.1%}."
    st.html(drawing.headline(schema.target, str(value), detail))
    shares = [(str(label), answer[f"probability_{label}"]) for label in schema.classes]
    st.subheader("Probabilities", anchor=False)
    st.html(drawing.probability_bars(sorted(shares, key=lambda pair: -pair[1])[:_MOST_CLASSES]))


def _show_reasons(predictor: Predictor, reasons: list[Reason]) -> None:
    schema = predictor.encoder.schema
    st.subheader("Reasons", anchor=False)
    if not reasons:
        st.caption("Nothing here moves the prediction from a typical one. Change an input.")
        return
    st.html(drawing.reason_bars(reasons, schema.kind))
    moved = "the predicted class's probability" if schema.classes else "the prediction"
    st.caption(f"How far each moved {moved}, {_STAND_INS[schema.kind]}.")


def _score_file(predictor: Predictor) -> None:
    upload = st.file_uploader(_FILES[predictor.encoder.schema.kind], key="file")
    explain = st.checkbox("Add reasons (slower)")
    if upload is None:
        return
    # Streamlit runs this page again on every change, and the file need not be scored again.
    job = (upload.file_id, explain)
    if st.session_state.get("job") != job:
        with st.spinner("Predicting"):
            st.session_state["scored"] = _scored(predictor, upload, explain)
        st.session_state["job"] = job
    summary, content, preview = st.session_state["scored"]
    st.text(f"Predicted {summary.rows:,} row(s). {summary.unseen_note()}")
    st.download_button("Download the predictions", content, "predictions.csv", "text/csv")
    st.dataframe(preview, hide_index=True)


def _scored(
    predictor: Predictor, upload: Any, explain: bool
) -> tuple[Summary, bytes, pd.DataFrame]:
    with TemporaryDirectory() as scratch:
        # The browser chooses the name, which must not lead out of the folder.
        name = re.sub(r"[^\w. -]", "_", upload.name)[-60:].lstrip(". ") or "upload"
        source, target = Path(scratch, name), Path(scratch, ".predictions.csv")
        source.write_bytes(upload.getvalue())
        if names_images(source, predictor.encoder.schema):
            raise FourfoldError("The page opens no paths that a table names. Upload a .zip.")
        summary = predict_file(predictor, source, target, explain=explain)
        preview = pd.read_csv(target, nrows=_PREVIEW_ROWS, dtype=str, keep_default_na=False)
        return summary, target.read_bytes(), preview


def _card(predictor: Predictor) -> None:
    card = predictor.manifest.checked(CARD).read_text(encoding="utf-8")
    st.markdown(card.partition("\n")[2].replace("\n## ", "\n#### "))
