"""Choosing the Prefect server that records a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from prefect.settings import get_current_settings, temporary_settings

from fourfold.core.errors import FourfoldError

from .proxy import bypass_proxy_if_local
from .server import Server, running_server, started_server


def unreachable() -> str | None:
    """What is wrong with the configured server, if anything."""
    from prefect.client.orchestration import get_client

    bypass_proxy_if_local(str(_address()))
    with get_client(sync_client=True) as client:
        try:
            client.hello()
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            hint = " Check PREFECT_API_AUTH_STRING or PREFECT_API_KEY." if status == 401 else ""
            return f"The Prefect server at {_address()} answers with status {status}.{hint}"
        except httpx.TransportError:
            return f"The Prefect server at {_address()} doesn't answer."
    return None


def _address() -> httpx.URL:
    return httpx.URL(str(get_current_settings().api.url)).copy_with(userinfo=b"")


@contextmanager
def prefect_api(
    root: Path, *, port: int | None = None, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[Server | None]:
    """Use the configured server, or else the project's own, and yield that if so.

    With a `port`, the project's server has a UI, and other runs in the project report to it.
    `meanwhile` is called during the seconds that it takes to start.
    """
    if get_current_settings().api.url:
        if problem := unreachable():
            raise FourfoldError(f"{problem} Start it, or unset PREFECT_API_URL.")
        with _reporting():
            yield None
        return
    with _project_server(root, port, meanwhile) as server:
        settings = {"api.url": f"{server.url}/api", "api.auth_string": server.password}
        with temporary_settings(settings), _reporting():  # pyright: ignore[reportArgumentType]
            yield server


@contextmanager
def _project_server(
    root: Path, port: int | None, meanwhile: Callable[[], object]
) -> Iterator[Server]:
    if (server := running_server(root)) is None:
        with started_server(root, port, meanwhile) as server:
            yield server
    elif port is None:
        bypass_proxy_if_local(server.url)
        yield server
    else:
        raise FourfoldError(f"`fourfold schedule` is already running here, at {server.url}.")


@contextmanager
def _reporting() -> Iterator[None]:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    try:
        yield
    except httpx.HTTPError:
        raise FourfoldError(
            f"The Prefect server at {_address()} stopped answering. "
            "The steps that finished are saved, so run again to go on."
        ) from None
    # Task runs and logs are sent in the background, and the server may be about to stop.
    for worker in (APILogWorker, EventsWorker):
        worker.drain_all(timeout=10)
