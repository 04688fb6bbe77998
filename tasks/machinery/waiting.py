"""Waiting for another run to finish."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import zc.lockfile

from fourfold.core.console import say

T = TypeVar("T")


def when_free[T](
    take: Callable[[], T], busy: type[Exception], holder: Callable[[Exception], str]
) -> T:
    """Call `take` until it stops raising `busy`, and say once who is in the way."""
    told = False
    while True:
        try:
            return take()
        except busy as error:
            if not told:
                say(f"Waiting for {holder(error)} to finish.")
                told = True
            time.sleep(0.5)


@contextmanager
def file_lock(path: Path, holder: str) -> Iterator[None]:
    """A lock that the system releases however its process ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = when_free(lambda: zc.lockfile.LockFile(path), zc.lockfile.LockError, lambda _: holder)
    with closing(lock):
        yield
