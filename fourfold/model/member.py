"""A way to predict: from encoded inputs to every target's outputs, side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..core.arrays import core_count
from ..core.sessions import open_session
from ..data.examples import Inputs, is_padded, text_lengths, trimmed

Member = Callable[[Inputs], np.ndarray]

# A batch holds about this many input values, which keeps its activations in the CPU's caches.
_BATCH_VALUES = 1 << 15
_MOST_BATCH_ROWS = 1024
_FEWEST_BATCH_ROWS = 8


class OnnxMember:
    """The form in which members ship. Threads may share one.

    Each batch runs on one thread, so the answers don't depend on the machine's core count, and a
    single row pays for no hand-over between threads. Batches run side by side.
    """

    def __init__(self, path: Path) -> None:
        self._session = open_session(path.read_bytes())
        self._input_names: list[str] = [node.name for node in self._session.get_inputs()]
        self._output_names = [self._session.get_outputs()[0].name]

    def __call__(self, inputs: Inputs) -> np.ndarray:
        feed = {name: inputs[name] for name in self._input_names}
        count = len(feed[self._input_names[0]])
        if count == 1:
            return self._run(feed)
        batches = _batches(feed, count)

        def run_batch(rows: np.ndarray) -> np.ndarray:
            return self._run({name: trimmed(name, array[rows]) for name, array in feed.items()})

        with ThreadPoolExecutor(core_count()) as pool:
            parts = list((pool.map if len(batches) > 2 else map)(run_batch, batches))
        outputs = np.empty((count, parts[0].shape[1]), parts[0].dtype)
        outputs[np.concatenate(batches)] = np.concatenate(parts)
        return outputs

    def _run(self, feed: Inputs) -> np.ndarray:
        return np.asarray(self._session.run(self._output_names, feed)[0])


def _batches(feed: Inputs, count: int) -> list[np.ndarray]:
    """Texts of like length share a batch, so that little time goes to padding."""
    sizes = np.full(count, sum(a[0].size for name, a in feed.items() if not is_padded(name)))
    order = np.arange(count)
    if (lengths := text_lengths(feed)) is not None:
        sizes, order = sizes + 4 * lengths, np.argsort(-lengths, kind="stable")
    batches = []
    while len(order):
        fitting = _BATCH_VALUES // max(int(sizes[order[0]]), 1)
        size = max(_FEWEST_BATCH_ROWS, min(_MOST_BATCH_ROWS, fitting))
        batches.append(order[:size])
        order = order[size:]
    return batches
