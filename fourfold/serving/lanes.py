"""Where a request is worked on, so that slow ones hold up no quick one.

Threads would not do for the slow ones: they share Python's lock with the quick ones, which wait
for it again after each array operation. So they go to helper processes of low priority.
"""

import logging
import os
import signal
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread

from ..core.arrays import core_count
from ..core.errors import FourfoldError
from ..model.manifest import Manifest
from ..model.model import Bundle
from ..releases.locate import load
from .answering import Order, Reply, reply_to

# Below this, a table's or text's answer takes less time than handing it to a thread.
_INSTANT_BYTES = 4096
# Where a request begins to be slow, by what it holds.
_LARGE_BYTES, _LARGE_EMBEDDED_BYTES, _LARGE_IMAGE_BYTES = 128 << 10, 16 << 10, 4 << 20
_MOST_HELPERS = 2  # in a lane; each holds a copy of the model
_NICENESS = 10


class Lanes:
    """Quick requests, large ones and those for reasons each wait only for their own kind."""

    def __init__(self, workers: int = 1) -> None:
        helpers = max(1, min(_MOST_HELPERS, core_count() // workers))
        self._quick = CapacityLimiter(core_count())
        self._large, self._reasons = CapacityLimiter(helpers), CapacityLimiter(helpers)
        self._has_warned = False

    async def reply(self, bundle: Bundle, order: Order) -> Reply:
        instant, large = _sizes(bundle)
        if order.explain or order.size >= large:
            return await self._slowly(bundle, order)
        if order.size < instant:
            return reply_to(bundle, order)
        return await to_thread.run_sync(reply_to, bundle, order, limiter=self._quick)

    async def _slowly(self, bundle: Bundle, order: Order) -> Reply:
        lane, manifest = self._reasons if order.explain else self._large, bundle.manifest
        try:
            return await to_process.run_sync(
                _in_helper, manifest.folder.absolute(), manifest.id, order, limiter=lane
            )
        except (BrokenWorkerProcess, FourfoldError, OSError) as error:
            if not self._has_warned:
                cause = str(error) or "A helper process ended."
                logging.getLogger("fourfold").warning(f"Slow requests may delay others. {cause}")
            self._has_warned = True
        return await to_thread.run_sync(reply_to, bundle, order, limiter=lane)


def _sizes(bundle: Bundle) -> tuple[int, int]:
    if any(feature.names_files for feature in bundle.features):
        return 0, _LARGE_IMAGE_BYTES
    return _INSTANT_BYTES, _LARGE_EMBEDDED_BYTES if bundle.encoder.embedders else _LARGE_BYTES


def _in_helper(folder: Path, model: str, order: Order) -> Reply:
    return reply_to(_helpers_model(folder, model), order)


@lru_cache(maxsize=1)
def _helpers_model(folder: Path, model: str) -> Bundle:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends with the server, after its last reply
    with suppress(AttributeError, OSError):
        os.nice(max(0, _NICENESS - os.nice(0)))
    if Manifest.open(folder).id != model:
        raise FourfoldError(f"{folder} holds another model now. Restart the server to serve it.")
    return load(folder)
