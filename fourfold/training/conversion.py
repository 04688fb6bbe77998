"""SavedModel and LiteRT copies of the Keras network.

They are made in a fresh process. TensorFlow numbers what it traces from process-wide counters, so
only there are the bytes the same whichever driver runs the step, and its converters' logs stay out
of sight.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..core.errors import SettingError
from ..data.examples import Inputs
from ..model.manifest import KERAS
from .runtime import load_tensorflow

SAVED_MODEL = "saved_model"
LITERT = "model.tflite"


def convert(bundle: Path, formats: list[str], inputs: Inputs) -> dict[str, np.ndarray]:
    """Add `formats` to the bundle, and give each one's outputs for `inputs` as read from disk."""
    if not (bundle / KERAS).exists():
        raise SettingError(
            "export.formats",
            f"asks for {formats[0]}, which a body with layers or functions of its own can't be "
            "written as. Remove it from the list, or use only Keras's layers and `keras.ops`.",
        )
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
        finished = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(bundle), scratch, *formats],
            env={**os.environ, "PYTHONHASHSEED": "0"},
            capture_output=True,
            text=True,
            errors="replace",
        )
        for form in formats:
            if not (folder / f"{form}.npy").exists():
                cause = finished.stderr.strip().rpartition("\n")[2][:400]
                raise SettingError(
                    "export.formats",
                    f"asks for {form}, but TensorFlow couldn't convert this network ({cause}). "
                    "Remove it from the list.",
                )
        return {form: np.load(folder / f"{form}.npy") for form in formats}


def _signature(model: Any, inputs: Inputs, rows: int | None) -> dict[str, Any]:
    tf = load_tensorflow()
    return {
        given.name: tf.TensorSpec((rows, *given.shape[1:]), inputs[given.name].dtype, given.name)
        for given in model.inputs
    }


def _archive(model: Any, signature: dict[str, Any], folder: Path) -> None:
    """Keras's own exporter lists a recurrent layer's weights in an order that varies by run."""
    tf = load_tensorflow()

    def predict(*arrays: Any) -> dict[str, Any]:
        return {"output": model(dict(zip(signature, arrays, strict=True)), training=False)}

    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]  # not its random seeds
    module.serve = tf.function(predict, input_signature=list(signature.values()))
    tf.saved_model.save(module, str(folder), signatures={"serving_default": module.serve})
    (folder / "fingerprint.pb").unlink(missing_ok=True)  # optional, and holds a random id


def _saved_model(model: Any, bundle: Path, inputs: Inputs) -> np.ndarray:
    tf = load_tensorflow()
    signature = _signature(model, inputs, None)
    _archive(model, signature, bundle / SAVED_MODEL)
    loaded = tf.saved_model.load(str(bundle / SAVED_MODEL))
    feed = {name: tf.constant(inputs[name]) for name in signature}
    return loaded.signatures["serving_default"](**feed)["output"].numpy()


def _litert(model: Any, bundle: Path, inputs: Inputs) -> np.ndarray:
    """One row a call: LiteRT's built-in operations need a recurrent state of known size."""
    tf = load_tensorflow()
    signature = _signature(model, inputs, 1)
    with TemporaryDirectory() as scratch:
        _archive(model, signature, Path(scratch))
        (bundle / LITERT).write_bytes(tf.lite.TFLiteConverter.from_saved_model(scratch).convert())
    run = tf.lite.Interpreter(model_path=str(bundle / LITERT)).get_signature_runner()
    rows = range(len(next(iter(inputs.values()))))
    feeds = ({name: inputs[name][row : row + 1] for name in signature} for row in rows)
    return np.concatenate([run(**feed)["output"] for feed in feeds])


_CONVERTERS: dict[str, Callable[[Any, Path, Inputs], np.ndarray]] = {
    "saved_model": _saved_model,
    "litert": _litert,
}


def _convert_here(bundle: Path, scratch: Path, formats: list[str]) -> None:
    load_tensorflow()
    import keras

    model = keras.saving.load_model(bundle / KERAS, compile=False)
    inputs = dict(np.load(scratch / "inputs.npz"))
    for form in formats:
        np.save(scratch / f"{form}.npy", _CONVERTERS[form](model, bundle, inputs))


if __name__ == "__main__":
    _convert_here(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
