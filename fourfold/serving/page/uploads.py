"""Files that the browser sends."""

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import streamlit as st

Result = TypeVar("Result")


@contextmanager
def saved(upload: Any) -> Iterator[tuple[Path, Path]]:
    """The file, and a place beside it for its predictions."""
    with TemporaryDirectory() as scratch:
        # The browser chooses the name, which must not lead out of the folder.
        name = re.sub(r"[^\w. -]", "_", upload.name)[-60:].lstrip(". ") or "upload"
        (source := Path(scratch, name)).write_bytes(upload.getvalue())
        yield source, Path(scratch, ".predictions.csv")


def once_for[Result](job: Hashable, work: Callable[[], Result]) -> Result:
    """Streamlit runs the page again on every change, and a file need not be scored again."""
    if st.session_state.get("job") != job:
        with st.spinner("Predicting"):
            st.session_state["scored"] = work()
        st.session_state["job"] = job
    return st.session_state["scored"]
