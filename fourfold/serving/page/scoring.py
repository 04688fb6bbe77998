"""The tab that scores a file, and the table of its answers."""

from pathlib import Path

import pandas as pd
import streamlit as st

from ...core.errors import listing
from ...model.batch import Summary, predict_file
from ...model.model import Bundle
from ...model.pieces import loose_suffixes
from .drawing import notice
from .uploads import worked_on

_MOST_CELLS = 1_000_000
_FEW_CLASSES = 4
# With no leading zero and at most 15 whole digits, since a code must be shown as it was written.
_NUMBER = r"|-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+][0-9]{1,2})?"


def score_file(model: Bundle) -> None:
    label = "A table with the model's columns: CSV, Excel, Parquet or JSON Lines"
    if loose_suffixes(model.encoder):
        label = f"A .zip with a file for each {model.features[0].column.type}, or a table"
    elif any(feature.names_files for feature in model.features):
        label = "A .zip of a table with the model's columns, and the images that it names"
    st.text(f"A table needs {listing([each.name for each in model.features], 20)}.")
    upload = st.file_uploader(label, key="file")
    explain = st.checkbox("Add reasons (slower)")
    if upload is None:
        return
    summary, content, table = worked_on(model, upload, _scored, explain)
    if note := summary.unseen_note():
        st.html(notice(note, role="status"))
    st.text(f"Predicted {summary.rows:,} row{'s' * (summary.rows != 1)}.")
    st.download_button(
        "Download the predictions", content, "predictions.csv", "text/csv", type="primary"
    )
    if len(table) < summary.rows:
        st.text(f"The table shows only the first {len(table):,}. The download has them all.")
    st.dataframe(table, hide_index=True, placeholder="")


def _scored(
    model: Bundle, source: Path, target: Path, explain: bool
) -> tuple[Summary, bytes, pd.DataFrame]:
    summary = predict_file(model, source, target, explain=explain, confined=True)
    return summary, target.read_bytes(), results_table(model, target)


def results_table(model: Bundle, file: Path, most_cells: int = _MOST_CELLS) -> pd.DataFrame:
    """The answers before the input, with numbers as numbers so that they sort."""
    rows = most_cells // len(pd.read_csv(file, nrows=0).columns) or 1
    table = pd.read_csv(file, nrows=rows, dtype=str, keep_default_na=False)
    leading = [head.columns[0] for head in model.heads]
    reasons = [head.reasons for head in model.heads]
    # Many classes' probabilities would push the input out of sight.
    many = [head for head in model.heads if len(head.target.classes) > _FEW_CLASSES]
    last = {name for head in many for name in head.columns[-len(head.target.classes) :]}
    brief = [name for name in model.columns if name not in last]
    order = [name for name in dict.fromkeys([*leading, *brief, *reasons, *table]) if name in table]
    return pd.DataFrame({name: _typed(cells) for name, cells in table[order].items()})


def _typed(cells: pd.Series) -> pd.Series:
    if not cells.str.fullmatch(_NUMBER).all():
        return cells
    return pd.Series(pd.to_numeric(cells.where(cells != "")))
