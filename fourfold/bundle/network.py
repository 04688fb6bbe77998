"""Running the exported network with ONNX Runtime."""

import os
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

    A call uses one thread, so its answers don't depend on the machine's core count, and a single
    row pays for no hand-over between threads. Callers that want more cores run calls side by side.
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
        if "tokens" in feed:
            return self._run_texts(feed)
        size = _batch_rows(sum(array[0].size for array in feed.values()))
        batches = (slice(start, start + size) for start in range(0, count, size))
        return np.concatenate(
            [self._run({name: array[rows] for name, array in feed.items()}) for rows in batches]
        )

    def _run_texts(self, feed: Inputs) -> np.ndarray:
        """Batch texts of like length, so that little time goes to padding."""
        lengths = np.count_nonzero(feed["tokens"], axis=1)
        order = np.argsort(-lengths, kind="stable")
        parts, start = [], 0
        while start < len(order):
            rows = order[start : start + _batch_rows(4 * int(lengths[order[start]]))]
            parts.append(self._run({name: _rows_of(name, feed[name], rows) for name in feed}))
            start += len(rows)
        return np.concatenate(parts)[np.argsort(order)]

    def _run(self, feed: Inputs) -> np.ndarray:
        return np.asarray(self._session.run([self._output.name], feed)[0])


def _batch_rows(values_per_row: int) -> int:
    return max(_FEWEST_BATCH_ROWS, min(_MOST_BATCH_ROWS, _BATCH_VALUES // max(values_per_row, 1)))


def _rows_of(name: str, array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = array[rows]
    if name not in _PADDED:
        return taken
    used = np.flatnonzero(taken.any(axis=0))
    return taken[:, : used[-1] + 1 if len(used) else 1]
