"""Showing what the steps say in Prefect's UI."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prefect.exceptions import MissingContextError
from prefect.logging import get_run_logger

from .console import SAID


class _ToRun(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A step's own threads belong to no run.
        with suppress(MissingContextError):
            get_run_logger().log(record.levelno, "%s", record.getMessage(), extra={SAID: True})


@contextmanager
def log_to_prefect() -> Iterator[None]:
    logger = logging.getLogger("fourfold")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    outer = logger.handlers
    # A flow that another one starts must not log each line twice.
    logger.handlers = [*(each for each in outer if not isinstance(each, _ToRun)), _ToRun()]
    try:
        yield
    finally:
        logger.handlers = outer
