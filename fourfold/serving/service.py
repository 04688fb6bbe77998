"""What outlives a model: access checks, metrics, and the switch to another release."""

import logging
import time
from pathlib import Path

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope, Send

from ..core.console import say
from ..core.errors import FourfoldError
from ..model.model import Bundle
from ..releases.locate import load
from ..releases.store import Releases
from .access import check_request
from .api import make_api
from .lanes import Lanes
from .monitoring import Monitor
from .refusal import Refusal, refuse

_POLL_SECONDS = 0.5
_ROUTES = frozenset({"/predict", "/predict/images", "/health", "/model", "/metrics"})


class Service:
    """An ASGI application. One model answers the whole of a request, even during a switch."""

    def __init__(self, model: Bundle, *, token: str | None = None, workers: int = 1) -> None:
        self._token = token
        self._monitor, self._lanes = Monitor(), Lanes(workers)
        self.switch(model)

    def switch(self, model: Bundle) -> None:
        self._api = make_api(model, self._monitor, self._lanes, protected=self._token is not None)
        self.manifest = model.manifest
        self._monitor.model.info({"name": self.manifest.name, "id": self.manifest.id})

    def follow(self, root: Path, name: str) -> None:
        """Switch to whichever model is released, for as long as the process lives."""
        complaint = ""
        while True:
            time.sleep(_POLL_SECONDS)
            try:
                self._catch_up(root, name)
                complaint = ""
            except (FourfoldError, OSError) as error:
                self._monitor.switches.labels("failed").inc()
                if str(error) != complaint:
                    message = f"Still serving model {self.manifest.id}. {error}"
                    logging.getLogger("fourfold").warning(message)
                complaint = str(error)

    def _catch_up(self, root: Path, name: str) -> None:
        loaded = None
        # Asked again after loading, as git may have been in the middle of a checkout.
        while True:
            releases = Releases.open(root, name)
            release = releases.find("released")
            if release.model == self.manifest.id:
                return
            if loaded and release.model == loaded.manifest.id:
                break
            loaded = load(releases.bundle(release))
        self.switch(loaded)
        self._monitor.switches.labels("switched").inc()
        say(f"Now serving release {release.number} (model {release.model}).")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._api(scope, receive, send)
        started, status = time.perf_counter(), 500
        route = scope["path"] if scope["path"] in _ROUTES else "other"

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            # Load balancers probe health with no token, and by any name.
            if route != "/health":
                check_request(Headers(scope=scope), self._token)
            await self._api(scope, receive, send_noting_status)
        except Refusal as refusal:
            await refuse(refusal)(scope, receive, send_noting_status)
        finally:
            self._monitor.count_request(route, status, time.perf_counter() - started)
