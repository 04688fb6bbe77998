"""Running the exported network with ONNX Runtime."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..examples import Inputs

# A batch holds about this many input values, which keeps its activations in the CPU's caches.
_BATCH_VALUES = 1 << 15
_MOST_BATCH_ROWS = 1024
_FEWEST_BATCH_ROWS = 8
_PADDED = ("tokens", "ngrams")


class OnnxNetwork:
    """Maps encoded inputs to a (rows, outputs) array. Threads may share one.

    Each batch runs on one thread, so the answers don't depend on the machine's core count, and a
    single row pays for no hand-over between threads. Batches run side by side.
    """

    def __init__(self, path: Path | bytes) -> None:
        # ONNX Runtime sends usage statistics unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # A plan is kept for every input shape, and texts come in ever new ones.
        options.enable_mem_pattern = False
        # From bytes, a network can't name other files to be read as its weights.
        content = path if isinstance(path, bytes) else path.read_bytes()
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self.input_names: list[str] = [node.name for node in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0]

    def __call__(self, inputs: Inputs) -> np.ndarray:
        feed = {name: inputs[name] for name in self.input_names}
        count = len(feed[self.input_names[0]])
        if count == 1:
            return self._run(feed)
        if count == 0:
            width = self._output.shape[-1]
            return np.empty((0, width if isinstance(width, int) else 1), np.float32)
        batches = _by_length(feed["tokens"]) if "tokens" in feed else _in_order(feed, count)

        def run_batch(rows: np.ndarray) -> np.ndarray:
            return self._run({name: _rows_of(name, array, rows) for name, array in feed.items()})

        with ThreadPoolExecutor(core_count()) as pool:
            parts = list((pool.map if len(batches) > 2 else map)(run_batch, batches))
        outputs = np.empty((count, parts[0].shape[1]), parts[0].dtype)
        outputs[np.concatenate(batches)] = np.concatenate(parts)
        return outputs

    def _run(self, feed: Inputs) -> np.ndarray:
        return np.asarray(self._session.run([self._output.name], feed)[0])


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_order(feed: Inputs, count: int) -> list[np.ndarray]:
    size = _batch_rows(sum(array[0].size for array in feed.values()))
    return np.split(np.arange(count), range(size, count, size))


def _by_length(tokens: np.ndarray) -> list[np.ndarray]:
    """Texts of like length share a batch, so that little time goes to padding."""
    lengths = np.count_nonzero(tokens, axis=1)
    order = np.argsort(-lengths, kind="stable")
    batches = []
    while len(order):
        size = _batch_rows(4 * int(lengths[order[0]]))
        batches.append(order[:size])
        order = order[size:]
    return batches


def _batch_rows(values_per_row: int) -> int:
    return max(_FEWEST_BATCH_ROWS, min(_MOST_BATCH_ROWS, _BATCH_VALUES // max(values_per_row, 1)))


def _rows_of(name: str, array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = array[rows]
    if name not in _PADDED:
        return taken
    used = np.flatnonzero(taken.any(axis=0))
    return taken[:, : used[-1] + 1 if len(used) else 1]
