"""A project's own Prefect server: on loopback, behind a password, and never left running."""

import errno
import gc
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import httpx

from fourfold.core.console import say
from fourfold.core.disk import read_json, write_json
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import local_state

from .proxy import bypass_proxy_if_local

_HOST = "127.0.0.1"
_ROOM_TO_START = 2_000_000


@dataclass(frozen=True)
class Server:
    url: str
    password: str  # as Prefect takes it: `user:secret`

    def answers(self) -> bool:
        user, _, secret = self.password.partition(":")
        with suppress(httpx.TransportError):
            url = f"{self.url}/api/hello"
            return httpx.get(url, auth=(user, secret), trust_env=False).is_success
        return False


def _home(root: Path) -> Path:
    return local_state(root) / "prefect"


def running_server(root: Path) -> Server | None:
    """The server of a `fourfold schedule` that is running in this project."""
    with suppress(FileNotFoundError):
        server = Server(**read_json(_home(root) / "server.json"))
        return server if server.answers() else None
    return None


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server((_HOST, wanted)) as listener:
            return listener.getsockname()[1]
    except OSError, OverflowError:
        raise FourfoldError(f"Port {wanted} is not free. Choose another with --port.") from None


@contextmanager
def started_server(
    root: Path, port: int | None, meanwhile: Callable[[], object]
) -> Iterator[Server]:
    """With a `port` (0 for any), the server has a UI and `running_server` finds it."""
    home = _home(root)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    number = _free_port(port or 0)
    server = Server(f"http://{_HOST}:{number}", f"admin:{secrets.token_urlsafe(16)}")
    bypass_proxy_if_local(server.url)
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"{server.url}/api",
        "PREFECT_SERVER_API_AUTH_STRING": server.password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": server.url,
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",  # no flow of Fourfold's uses any
        "PREFECT_SERVER_UI_ENABLED": str(port is not None),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    }
    log = home / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(number)],
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            # Ctrl-C must leave it up until the runs have reported how they ended.
            start_new_session=True,
        )
    try:
        say("Starting the project's Prefect server.")
        meanwhile()
        while not server.answers():
            if process.poll() is not None:
                if shutil.disk_usage(home).free < _ROOM_TO_START:  # it couldn't even log why
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                raise FourfoldError(f"The Prefect server failed to start. See {log}.")
            time.sleep(0.2)
        if port is not None:
            write_json(home / "server.json", asdict(server))
        yield server
    finally:
        try:
            process.communicate(timeout=15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _stop_with_parent() -> None:
    """The pipe closes however the parent ends, `kill -9` included."""
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


def _serve(port: int) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    gc.set_threshold(100_000)  # starting makes many objects and little garbage
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(final=True)
    uvicorn.run(app, host=_HOST, port=port, log_level="warning", timeout_graceful_shutdown=2)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
