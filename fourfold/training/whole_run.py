"""Training one network to the end, with checkpoints, logs and a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import tensorflow as tf

from ..core.console import progress, say
from ..core.errors import SettingError
from .checkpoint import Checkpoint
from .finishing import finish
from .fit import Fit
from .loop import train_epochs
from .reuse import attached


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
        finish(fit)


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
