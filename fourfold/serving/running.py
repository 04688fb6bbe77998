"""Running the server, in this process or in several that share its socket."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import parent_process
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from ..core.errors import FourfoldError
from ..model.model import Bundle
from ..releases.locate import load
from ..releases.store import release_bundle
from .monitoring import SHARED_COUNTS
from .service import Service

_OPTIONS: dict[str, Any] = {
    "log_level": "warning",
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,
    "lifespan": "off",
    "ws": "none",
    "timeout_keep_alive": 75,  # longer than load balancers keep an idle connection
    "timeout_graceful_shutdown": 30,
    "timeout_worker_healthcheck": 60,  # a worker is silent until it has imported its libraries
}


@dataclass(frozen=True)
class Serving:
    bundle: Path
    followed: tuple[Path, str] | None  # the project and the pipeline, for `NAME@released`
    token: str | None
    workers: int

    def run(self, model: Bundle, listener: socket.socket, announce: Callable[[], None]) -> None:
        """Until a signal stops it."""
        if self.workers == 1:
            config = uvicorn.Config(self._service(model), workers=1, **_OPTIONS)
            announce()
            return uvicorn.Server(config).run([listener])
        with TemporaryDirectory(prefix="fourfold-counts-") as counts:
            os.environ[SHARED_COUNTS] = counts
            config = uvicorn.Config(self._worker, factory=True, workers=self.workers, **_OPTIONS)
            supervisor = Multiprocess(config, [listener])
            announce()
            supervisor.run()
        if any(each.exitcode == STARTUP_FAILURE for each in supervisor.processes):
            raise FourfoldError("A worker couldn't load the model, so the server has stopped.")

    def _service(self, model: Bundle) -> Service:
        service = Service(model, token=self.token, workers=self.workers)
        if self.followed:
            threading.Thread(target=service.follow, args=self.followed, daemon=True).start()
        return service

    def _worker(self) -> Service:
        logger = logging.getLogger("fourfold")
        logger.setLevel(logging.INFO)
        logger.addHandler(logging.StreamHandler(sys.stdout))
        threading.Thread(target=_end_with_parent, daemon=True).start()
        try:
            folder = release_bundle(*self.followed, "released") if self.followed else self.bundle
            return self._service(load(folder))
        except FourfoldError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(STARTUP_FAILURE)


def _end_with_parent() -> None:
    """After `kill -9`, a worker that stayed would keep the port."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
