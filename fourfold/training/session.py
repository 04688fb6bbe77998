"""Training one network to the end, with checkpoints and a progress bar, and saving it."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import tensorflow as tf

from ..console import progress, say
from ..errors import SettingError
from ..files import write_json, write_text
from ..networks.network import Network
from .checkpoint import Checkpoint
from .fit import Fit
from .loop import train_epochs
from .reuse import attached
from .saving import save_keras, save_onnx

_PROBE_ROWS = 256


def train_to_the_end(fit: Fit, scratch: Path, origin: str) -> None:
    """Leave the best weights in the fit's Keras model. `origin` identifies the data and code."""
    training = fit.network.training
    with attached([fit]), _tensorboard(fit, scratch / "tensorboard") as log:
        checkpoint = Checkpoint(scratch / "checkpoint", fit, origin)
        if done := checkpoint.resume():
            say(f"Going on from the checkpoint after epoch {done}.")
        with progress("training", training.epochs, "epoch") as advance:
            advance(done)
            for _ in train_epochs([fit]):
                fit.require_finite()
                checkpoint.save_if_due()
                log()
                latest = fit.progress.history[-1]
                advance(note=", ".join(f"{k} {v:.4g}" for k, v in latest.items() if "loss" in k))
        if len(fit.progress.history) > done:
            checkpoint.save()
        fit.finish()


@contextmanager
def _tensorboard(fit: Fit, folder: Path) -> Iterator[Callable[[], None]]:
    """Yields a function that logs the epochs that aren't logged yet."""
    if not fit.network.training.tensorboard:
        yield lambda: None
        return
    if find_spec("tensorboard") is None:
        raise SettingError(
            "train.tensorboard", "needs TensorBoard. Install Fourfold with its `tensorboard` extra."
        )
    for old in folder.glob("events.*"):
        old.unlink()
    writer, logged = tf.summary.create_file_writer(str(folder)), 0

    def log() -> None:
        nonlocal logged
        with writer.as_default():
            for entry in fit.progress.history[logged:]:
                for name in entry.keys() - {"epoch"}:
                    tf.summary.scalar(name, entry[name], step=int(entry["epoch"]))
        logged = len(fit.progress.history)

    try:
        yield log
        log()
    finally:
        writer.close()


def summary_of(network: Network) -> str:
    lines: list[str] = []
    network.model.summary(line_length=100, print_fn=lambda text, **_: lines.append(text))
    return "\n".join(line.rstrip() for line in "\n".join(lines).strip().splitlines()) + "\n"


def save_network(fit: Fit, folder: Path) -> None:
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
