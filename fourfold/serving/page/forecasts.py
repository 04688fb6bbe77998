"""The page of a forecast: give a history, see each series' next steps, and download them."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from ...core.charts import svg_file
from ...core.errors import listing
from ...core.wording import capitalised, shortened
from ...data.rows import Rows
from ...files.writers import write_chunks
from ...forecasting.forecaster import Forecaster, Outlook
from ...forecasting.pictures import Stretch, series_chart
from .uploads import once_for, saved


def forecast_file(model: Forecaster) -> None:
    design, subject = model.design, model.design.subject
    st.text(
        f"Give the history, with the columns {listing([each.name for each in model.features])}. "
        f"It needs {design.least_history:,} past steps, and does best with {design.window:,}."
    )
    upload = st.file_uploader("A table: CSV, Excel, Parquet or JSON Lines", key="file")
    if upload is None:
        return
    rows, outlook, table, content = once_for(upload.file_id, lambda: _forecast(model, upload))
    panel, place = outlook.windows.panel, 0
    names = [subject.name_of(rows, row) for row in panel.rows[outlook.origins]]
    if len(names) > 1:
        place = st.selectbox("Series", range(len(names)), format_func=names.__getitem__)
    origin = outlook.origins[place]
    lines = (each[place] for each in (outlook.points, outlook.low, outlook.high))
    chart = series_chart(
        outlook.windows,
        int(panel.series[origin]),
        capitalised(shortened(names[place], 60)),
        f"Grey: the history. Blue: the forecast, with its {model.bands.coverage:.0%} interval.",
        Stretch(int(panel.ticks[origin]), *lines),
        [],
    )
    picture, figures = st.columns([3, 2], gap="large")
    picture.image(svg_file([chart]), width="stretch")
    figures.dataframe(
        table.iloc[place * subject.horizon + np.arange(subject.horizon)], hide_index=True
    )
    st.download_button(
        f"Download all {len(table):,} forecasts", content, "forecast.csv", "text/csv"
    )


def _forecast(model: Forecaster, upload: Any) -> tuple[Rows, Outlook, pd.DataFrame, bytes]:
    with saved(upload) as (source, target):
        rows, place = model.read_history(source, confined=True)
        outlook = model.outlook(rows, place)
        write_chunks([table := pd.DataFrame(model.columns_of(rows, outlook))], target)
        return rows, outlook, table, target.read_bytes()
