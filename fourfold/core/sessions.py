"""Starting ONNX Runtime: quiet, and with the same answers on any number of cores."""

import os
from typing import Any


def open_session(graph: bytes, threads: int = 1) -> Any:
    """Each run takes `threads`, and callers on several threads may share the session.

    From bytes, a graph can't name other files to be read as its weights.
    """
    # ONNX Runtime sends usage statistics unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between runs
    options.log_severity_level = 4  # errors are raised as well
    # A plan is kept for every input shape, and texts come in ever new ones.
    options.enable_mem_pattern = False
    # Without this, products of bytes overflow on x86 processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(
        graph,
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # ten times as slow as the nodes it replaces
    )
