"""Sending things to Dask workers as they are."""

from typing import Any


class Box:
    """Keeps Dask from searching through an argument and rebuilding it."""

    def __init__(self, content: Any) -> None:
        self.content = content


def run_boxed(call: Box) -> Any:
    return call.content()
