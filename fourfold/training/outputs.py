"""What a finished fit leaves on disk: the network in each format, and its history."""

import csv
import io
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tensorflow as tf

from ..files import write_json, write_text
from ..networks.network import Network
from .fit import Fit
from .keras_file import save_keras

_PROBE_ROWS = 256


def summary_of(network: Network) -> str:
    lines: list[str] = []
    network.model.summary(line_length=100, print_fn=lambda text, **_: lines.append(text))
    return "\n".join(line.rstrip() for line in "\n".join(lines).strip().splitlines()) + "\n"


def save_network(fit: Fit, folder: Path) -> None:
    from .onnx_file import save_onnx  # only now, since the converter takes memory

    network, done = fit.network, fit.progress
    save_keras(network.model, folder / "model.keras")
    save_onnx(network.model, folder / "model.onnx")
    write_text(folder / "summary.txt", summary_of(network))
    np.save(folder / "probe.npy", _keras_outputs(fit))
    write_json(
        folder / "network.json",
        {
            "parameter_count": network.model.count_params(),
            "model": network.settings.model_dump(mode="json"),
            "train": network.training.model_dump(mode="json", exclude={"tensorboard"}),
            "epochs_trained": len(done.history),
            "best_epoch": done.best_epoch,
            "stopped_early": done.stopped_early,
            "versions": {"tensorflow": tf.__version__, "keras": version("keras")},
        },
    )


def _keras_outputs(fit: Fit) -> np.ndarray:
    """What the stock model says of the first training rows, to check other formats against."""
    model = fit.network.model
    call = (
        tf.function(model, autograph=False, reduce_retracing=True)
        if fit.lengths is not None
        else model
    )
    rows = np.arange(min(_PROBE_ROWS, len(fit.train)))
    parts = []
    for batch in np.array_split(rows, 8 if fit.network.layout.image and len(rows) > 8 else 1):
        inputs = fit.train.take(batch).inputs
        parts.append(call({name: inputs[name] for name in model.input}).numpy())
    return np.concatenate(parts)


def save_history(fit: Fit, path: Path, target_scale: float) -> None:
    """Regression's losses and errors are written in the target's own units."""
    is_scaled = fit.network.layout.task == "regression"
    factors = {"loss": target_scale**2, "mae": target_scale} if is_scaled else {}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(fit.progress.history[0])
    for entry in fit.progress.history:
        writer.writerow(
            f"{value * factors.get(name.removeprefix('val_'), 1):.7g}"
            for name, value in entry.items()
        )
    write_text(path, text.getvalue())
