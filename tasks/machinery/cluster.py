"""Connecting to the Dask scheduler that `params.yaml` names."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fourfold.core.boxes import Box, run_boxed
from fourfold.core.console import say
from fourfold.core.errors import FourfoldError

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60

Elsewhere = Callable[[list[Callable[[], Any]]], Iterator[Any]]


@contextmanager
def dask_client(address: str) -> Iterator[Any]:
    from distributed import KilledWorker
    from prefect_dask.client import PrefectDaskClient

    try:
        client = PrefectDaskClient(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FourfoldError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "or remove dask.scheduler from params.yaml to work on this machine."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise FourfoldError(
                f"The Dask scheduler at {address} has no workers. "
                f"Start one with `dask worker {address}`."
            ) from None
        say(f"Working on the Dask cluster at {address}.")
        try:
            yield client
        except KilledWorker:
            raise FourfoldError(
                "Dask workers keep dying on this work, most likely for lack of memory. "
                "Give them more with `dask worker --memory-limit`, and run again."
            ) from None


@contextmanager
def dask_map(root: Path, *, is_worth_it: bool) -> Iterator[Elsewhere | None]:
    """What runs calls on the project's cluster and yields their results in order, if it has one."""
    from fourfold.params.loading import dask_scheduler

    if not (is_worth_it and (address := dask_scheduler(root))):
        yield None
        return
    with dask_client(address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")

        def elsewhere(calls: list[Callable[[], Any]]) -> Iterator[Any]:
            futures = [client.submit(run_boxed, Box(call), pure=False) for call in calls]
            return (future.result() for future in futures)

        yield elsewhere
