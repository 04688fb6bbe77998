"""Starting TensorFlow: quiet, deterministic, and with its fastest kernels."""

import gc
import logging
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import Any

# Keras imports these if it can, which costs about a second and 100 MB.
_OPTIONAL_FOR_KERAS = ("matplotlib", "pandas", "scipy", "sklearn")
_loading = threading.Lock()


def load_tensorflow(*, threads: int = 0, lean: bool = False) -> ModuleType:
    """Import TensorFlow and Keras. `threads` limits each operation; 0 means every core.

    `lean` is for Fourfold's own processes, where nobody hands Keras a DataFrame or asks it to plot.
    """
    # Keras says this of every masked recurrent layer. The layer does use the mask.
    warnings.filterwarnings(
        "ignore", ".*(recurrent_|type (LSTM|GRU|SimpleRNN|Bidirectional)).* with a mask"
    )
    with _loading:
        # Where the caller's own program has set TensorFlow up, its choices stand.
        if is_ours := "tensorflow" not in sys.modules:
            with _hidden(_OPTIONAL_FOR_KERAS if lean else ()):
                _start(threads)
        tensorflow = import_module("tensorflow")
        if is_ours or lean:
            # Recent GPUs would multiply with ten bits, and no export would match the network.
            tensorflow.config.experimental.enable_tensor_float_32_execution(False)
        return tensorflow


def _start(threads: int) -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    # oneDNN's convolutions are faster on every x86 processor, but only some get them by default.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if threads:
        os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = str(threads)
    with _native_messages_held_back(), _no_collection():
        tensorflow = import_module("tensorflow")
        import_module("keras")
        has_gpu = bool(tensorflow.config.list_physical_devices("GPU"))
    tensorflow.get_logger().setLevel(logging.ERROR)
    if has_gpu:  # the CPU's kernels are deterministic as they are
        tensorflow.config.experimental.enable_op_determinism()


@contextmanager
def _hidden(packages: tuple[str, ...]) -> Iterator[None]:
    missing: dict[str, Any] = {name: None for name in packages if name not in sys.modules}
    sys.modules.update(missing)
    try:
        yield
    finally:
        for name in missing:
            del sys.modules[name]


@contextmanager
def _native_messages_held_back() -> Iterator[None]:
    """TensorFlow's C++ writes CUDA notes before it reads its log level. Show them on failure."""
    sys.stderr.flush()
    real = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            with suppress(OSError):
                os.write(real, held.read())
            raise
        finally:
            os.dup2(real, 2)
            os.close(real)


@contextmanager
def _no_collection() -> Iterator[None]:
    """The import makes a million objects that live for good; scanning them is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
