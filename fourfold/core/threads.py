"""Using a second core for work that NumPy and pandas do without Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each holds its own copies, so memory mustn't grow with the machine's cores.
_THREADS = 2
_SHARED_ROWS = range(50_000, 4_000_000)


def in_order[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], *, threaded: bool = True
) -> Iterator[Result]:
    """Like `map`, but it works a few items ahead."""
    if not threaded:
        yield from map(work, items)
        return
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > _THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def both[Item, Result](
    first: Callable[[], Item], second: Callable[[], Result], rows: int
) -> tuple[Item, Result]:
    """At the same time, if that suits columns of so many rows."""
    if not suits_threads(rows):
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(second)
        return first(), coming.result()


def suits_threads(rows: int) -> bool:
    """Shorter columns gain nothing, and longer ones are too large to work on two at a time."""
    return rows in _SHARED_ROWS
