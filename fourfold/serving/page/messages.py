"""What the library says, for someone who has only the page: no project, settings or terminal."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident

from ...params.data import DataSettings
from ...params.forecast import ForecastSettings

_SECTIONS = {"data": DataSettings, "forecast": ForecastSettings}


def without_settings(message: str) -> str:
    """A reader that training shares gives its advice on a setting in a sentence of its own."""
    keys = (f"{name}.{key}" for name, section in _SECTIONS.items() for key in section.model_fields)
    setting = re.compile(rf"\b({'|'.join(map(re.escape, keys))})\b")
    cause, *advice = re.split(r"(?<=\.) (?=[A-Z])", message)
    return " ".join([cause, *(each for each in advice if not setting.search(each))])


class _Listener(logging.Handler):
    """Each visitor's page runs in a thread of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []
        self._thread = get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.notes.append(without_settings(record.getMessage()))


@contextmanager
def noted() -> Iterator[list[str]]:
    """What is said meanwhile, such as the character set that a file was read in."""
    logger, listener = logging.getLogger("fourfold"), _Listener()
    logger.addHandler(listener)
    try:
        yield listener.notes
    finally:
        logger.removeHandler(listener)
