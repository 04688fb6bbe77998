"""What `fourfold schedule` prints of its runs. Prefect loads this while it is being imported."""

import logging
from typing import Any, TextIO

from fourfold.core.errors import FourfoldError

SAID = "said_by_fourfold"


class Console(logging.StreamHandler):
    """The steps' own lines and what went wrong. Each change of a task's state is in the UI."""

    def __init__(self, stream: TextIO, **_styles: Any) -> None:
        super().__init__(stream)

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == "prefect.flow_runs" and record.exc_info:
            return not str(record.msg).startswith("Engine")  # which repeats the flow's error
        if record.name in ("prefect.flow_runs", "prefect.task_runs"):
            return hasattr(record, SAID) or "Crash" in str(record.msg)
        return record.levelno >= logging.WARNING

    def format(self, record: logging.LogRecord) -> str:
        plain = logging.Formatter()
        error = record.exc_info and record.exc_info[1]
        text = f"error: {error}" if isinstance(error, FourfoldError) else plain.format(record)
        moment = plain.formatTime(record, "%Y-%m-%d %H:%M:%S")
        return f"{moment} {getattr(record, 'flow_run_name', 'Prefect')}: {text}"
