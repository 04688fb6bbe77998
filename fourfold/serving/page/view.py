"""The page: try one input, score a file, read the model card."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from ...core.errors import FourfoldError
from . import drawing
from .controls import KEEP_TYPING
from .following import Edition, Follower
from .forecasts import forecast_file
from .messages import without_settings
from .quality import how_good
from .scoring import score_file
from .trying import try_one

_WATCH_SECONDS = 2


def show_page(follower: Follower) -> None:
    edition, is_current = seen = follower.latest()
    model, manifest = edition.model, edition.model.manifest
    st.set_page_config(page_title=f"{manifest.name} - Fourfold", layout="wide")
    st.html(drawing.STYLE + KEEP_TYPING, unsafe_allow_javascript=True)
    st.title(drawing.as_label(manifest.name), anchor=False)
    with st.container():  # so that a notice doesn't shift the tabs, which would reset them
        if edition.metrics:
            st.html(drawing.paragraphs("quality", how_good(model, edition.metrics)))
        _show_changes(manifest.id, is_current)
    tabs: dict[str, Callable[[], None]] = (
        {"Forecast": partial(forecast_file, model)}
        if manifest.is_forecast
        else {"Try it": partial(try_one, model), "Score a file": partial(score_file, model)}
    )
    if edition.card:
        tabs["Model card"] = partial(_card, edition)
    for tab, show in zip(st.tabs(list(tabs)), tabs.values(), strict=True):
        with tab:
            try:
                show()
            except FourfoldError as error:
                st.html(drawing.notice(without_settings(str(error))))
    st.caption(f"Fourfold model {manifest.id}")
    st.fragment(_watch, run_every=_WATCH_SECONDS)(follower, seen)


def _watch(follower: Follower, seen: tuple[Edition, bool]) -> None:
    if follower.latest() != seen:
        st.rerun()


def _show_changes(model_id: str, is_current: bool) -> None:
    if not is_current:
        note = "This model is being replaced, or was removed. It answers until another is ready."
        st.html(drawing.notice(note, role="status"))
    elif st.session_state.setdefault("first model", model_id) != model_id:
        note = f"The model has changed since you opened this page. Model {model_id} answers now."
        st.html(drawing.notice(note, role="status"))


def _card(edition: Edition) -> None:
    st.markdown(edition.card.partition("\n")[2].replace("\n## ", "\n#### "))
