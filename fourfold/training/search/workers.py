"""Where a search's jobs run: in processes on this machine, or on a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...core.boxes import Box
from ...core.errors import FourfoldError
from .jobs import Job, Outcome, run_job

# Runs jobs, each on the folds in its folder, and yields (place, outcomes) as they end.
Workers = Callable[[list[tuple[Path, Job]]], Iterator[tuple[int, list[Outcome]]]]

_BYTES_PER_WORKER = 1500 << 20


@contextmanager
def local_workers() -> Iterator[Workers]:
    """A process a core. XLA never frees compiled code, and loky replaces a process that grows."""
    import loky
    import psutil

    room = psutil.virtual_memory().available // _BYTES_PER_WORKER
    pool = loky.ProcessPoolExecutor(
        max(1, min(loky.cpu_count(), room)),
        initializer=_end_with,
        initargs=(os.getpid(),),
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )

    def run(jobs: list[tuple[Path, Job]]) -> Iterator[tuple[int, list[Outcome]]]:
        places: dict[Any, int] = {
            pool.submit(run_job, *each): place for place, each in enumerate(jobs)
        }
        for future in as_completed(places):
            yield places[future], future.result()

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            yield run
    except loky.BrokenProcessPool:
        raise FourfoldError(
            "A process of the search was ended, most likely for lack of memory. Finished trials "
            "are kept: run again, or search smaller networks or batches."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """A killed search must not leave its workers training."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def dask_workers(client: Any) -> Workers:
    """The folds travel through the scheduler, so they need no shared disk and outlive a worker."""
    from distributed import as_completed

    sent: dict[Path, Any] = {}

    def run(jobs: list[tuple[Path, Job]]) -> Iterator[tuple[int, list[Outcome]]]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            for folder, job in jobs:
                if folder not in sent:
                    sent[folder] = client.submit(_unboxed, Box(job.open_folds(folder)), pure=False)
        places = {
            client.submit(_run_boxed, sent[folder], Box(job), pure=False): place
            for place, (folder, job) in enumerate(jobs)
        }
        for future in as_completed(places, loop=client.loop):
            yield places[future], future.result()

    return run


def _unboxed(box: Box) -> Any:
    return box.content


def _run_boxed(folds: Any, job: Box) -> list[Outcome]:
    return run_job(folds, job.content)
