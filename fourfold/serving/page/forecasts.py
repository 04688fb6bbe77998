"""The page of a forecast: give a history, see each series' next steps, and download them."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from ...core.errors import listing
from ...core.wording import cell_text, figure, shortened
from ...data.rows import Rows
from ...files.writers import write_chunks
from ...forecasting.forecaster import ANSWERS, Forecaster, Outlook
from ...forecasting.pictures import Stretch, series_chart
from ...model.batch import Summary
from . import drawing
from .uploads import worked_on


def forecast_file(model: Any) -> None:
    st.html(drawing.paragraphs("instructions", _instructions(model)))
    upload = st.file_uploader("The history: CSV, Excel, Parquet or JSON Lines", key="file")
    if upload is None:
        return
    rows, outlook, table, content = worked_on(model, upload, _forecast)
    if note := Summary(len(rows), Counter(model.unseen(rows))).unseen_note():
        st.html(drawing.notice(note, role="status"))
    subject, panel, place = model.design.subject, outlook.windows.panel, 0
    keys = table[list(subject.series)].to_numpy()[:: subject.horizon]
    names = [", ".join(map(cell_text, key)) for key in keys]
    if len(names) > 1:
        place = st.selectbox("Series", range(len(names)), format_func=names.__getitem__, width=400)
    origin = outlook.origins[place]
    lines = (each[place] for each in (outlook.points, outlook.low, outlook.high))
    chart = series_chart(
        outlook.windows,
        int(panel.series[origin]),
        shortened(": ".join(filter(None, [subject.target, names[place]])), 80),
        "Grey is the history, and blue the forecast. The true value should fall in the band, from "
        f"low to high, {model.bands.coverage:.0%} of the time.",
        Stretch(int(panel.ticks[origin]), *lines),
        [],
    )
    picture, figures = st.columns([3, 2], gap="large")
    picture.html(drawing.chart_figure(chart))
    steps = table.iloc[place * subject.horizon + np.arange(subject.horizon)]
    # As many decimals as the report would give values of this size.
    decimals = len(figure(np.abs(outlook.points[place]).mean()).partition(".")[2])
    columns = {
        name: st.column_config.NumberColumn(label, format=f"%.{decimals}f")
        for name, label in zip(ANSWERS, ("forecast", "low", "high"), strict=True)
    }
    figures.dataframe(steps[[subject.time, *ANSWERS]], hide_index=True, column_config=columns)
    st.download_button(
        f"Download all {len(table):,} forecasts",
        content,
        "forecast.csv",
        "text/csv",
        type="primary",
    )


def _instructions(model: Forecaster) -> list[str]:
    design, subject = model.design, model.design.subject
    ahead = (
        f"Add a row for each of the {subject.horizon:,} steps ahead, with {listing(subject.known)} "
        f"filled in and {subject.target!r} blank."
    )
    return [
        f"It forecasts {subject.target!r} for {subject.horizon:,} step{'s' * (subject.horizon > 1)}"
        f" of {subject.clock.in_words()}. Give it a table of the past, with the columns "
        f"{listing([each.name for each in model.features], 20)}. It needs at least "
        f"{design.least_history:,} past steps, and does best with {design.window:,}.",
        *[ahead] * bool(subject.known),
    ]


def _forecast(
    model: Forecaster, source: Path, target: Path
) -> tuple[Rows, Outlook, pd.DataFrame, bytes]:
    rows, place = model.read_history(source, confined=True)
    outlook = model.outlook(rows, place)
    write_chunks([table := pd.DataFrame(model.columns_of(rows, outlook))], target)
    return rows, outlook, table, target.read_bytes()
