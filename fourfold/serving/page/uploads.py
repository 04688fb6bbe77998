"""Files that the browser sends."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from ...core.errors import FourfoldError
from ...model.model import Bundle
from .drawing import notice
from .messages import noted


def worked_on[Result](
    model: Bundle, upload: Any, work: Callable[..., Result], *options: Any
) -> Result:
    """`work(model, source, target, *options)`, where `target` is a place for the predictions.

    Streamlit runs the page again on every change, and a file need not be scored again.
    """
    job = model.manifest.id, upload.file_id, options
    if st.session_state.get("job") != job:
        with st.spinner("Predicting"), TemporaryDirectory() as scratch, noted() as notes:
            # The browser chooses the name, which must not lead out of the folder.
            name = re.sub(r"[^\w. -]", "_", upload.name)[-60:].lstrip(". ") or "upload"
            (source := Path(scratch, name)).write_bytes(upload.getvalue())
            try:
                result = work(model, source, Path(scratch, ".predictions.csv"), *options)
            except FourfoldError as error:
                raise FourfoldError(str(error).replace(scratch + os.sep, "")) from None
        st.session_state.update(job=job, scored=(result, notes))
    result, notes = st.session_state["scored"]
    for note in notes:
        st.html(notice(note, role="status"))
    return result
