"""Embedding a whole column into the cache, on this machine's cores or on a Dask cluster."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import islice
from typing import Any

import numpy as np

from ..core.arrays import core_count
from ..core.console import progress
from .embedder import GRAPH, About, Embedder, Runner, key_of
from .pieces import Piece

_BATCHES_IN_A_JOB = 16  # a fraction of a second's work
Job = list[list[Piece]]
Submit = Callable[[Job], Any]  # gives a future


def fill(
    embedder: Embedder,
    blocks: Iterable[Sequence[Any]],
    total: int,
    connect: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> int:
    """Embeds what the cache lacks of `total` cells, which come in blocks. Gives how many it did.

    `connect` gives a Dask client or None, and is called only if there is work.
    """
    waiting: deque[tuple[list[bytes], float, Any]] = deque()
    workers = None
    new, unit = 0, f"{embedder.about.kind}s"
    with (
        embedder.store() as store,
        ExitStack() as stack,
        progress("Embedding", total, unit) as advance,
    ):

        def collect(leaving: int) -> None:
            while len(waiting) > leaving:
                keys, share, future = waiting.popleft()
                store.put(keys, future.result())
                advance(round(share))

        for block in blocks:
            cut = [{key_of(piece): piece for piece in embedder.cut(cell)} for cell in block]
            pieces = {key: piece for each in cut for key, piece in each.items()}
            for key in store.get(list(pieces)):
                del pieces[key]
            new += (lacking := sum(not pieces.keys().isdisjoint(each) for each in cut))
            advance(len(block) - lacking)
            batches = embedder.batches(pieces)
            while job := list(islice(batches, _BATCHES_IN_A_JOB)):
                workers = workers or stack.enter_context(
                    _workers(embedder, stack.enter_context(connect()))
                )
                submit, threads = workers
                keys = [key for batch in job for key in batch]
                future = submit([list(batch.values()) for batch in job])
                waiting.append((keys, lacking * len(keys) / len(pieces), future))
                collect(leaving=2 * threads)
        collect(leaving=0)
    return new


@contextmanager
def _workers(embedder: Embedder, client: Any) -> Iterator[tuple[Submit, int]]:
    if client is None:
        with ThreadPoolExecutor(core_count()) as pool:
            yield lambda job: pool.submit(_run, embedder.runner, job), core_count()
        return
    import warnings

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Through the scheduler, so the workers need neither the hub nor a shared disk.
        graph = client.submit(bytes, embedder.read(GRAPH), pure=False)
        yield (
            lambda job: client.submit(_run_on_worker, graph, embedder.about, job, pure=False),
            sum(client.nthreads().values()),
        )


def _run(runner: Runner, job: Job) -> np.ndarray:
    return np.concatenate([runner(batch) for batch in job])


_latest: dict[str, Runner] = {}
_starting = threading.Lock()


def _run_on_worker(graph: bytes, about: About, job: Job) -> np.ndarray:
    with _starting:
        if not (runner := _latest.get(about.files[GRAPH])):
            _latest.clear()
            runner = _latest[about.files[GRAPH]] = Runner(graph, about)
    return _run(runner, job)
