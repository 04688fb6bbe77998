"""Training a stack of networks to the end, with checkpoints and logs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import tensorflow as tf

from ..core.console import Advance, say
from ..core.errors import SettingError
from ..data.examples import Examples
from .checkpoint import Checkpoint
from .finishing import finish
from .fit import Fit
from .loop import train_epochs
from .reuse import attached


def train_to_the_end(
    fits: list[Fit],
    scratch: Path,
    origin: str,
    name: str = "",
    scored: list[Examples | None] | None = None,
    advance: Advance = lambda amount=1, note="": None,
) -> list[np.ndarray | None]:
    """Leave the best weights in each fit's Keras model, and give its outputs for `scored`.

    The fits stop together. `origin` identifies the data and code, and `name` the stack.
    """
    epochs = fits[0].last_epoch
    with attached(fits), _tensorboard(fits[-1], scratch / "tensorboard" / name) as log:
        checkpoint = Checkpoint(scratch / "checkpoint" / name, fits, origin)
        if resumed := checkpoint.resume():
            say(f"Going on from the checkpoint after epoch {resumed}.")
        advance(len(fits) * (done := resumed))
        for done in train_epochs(fits, together=True):  # noqa: B007
            for fit in fits:
                fit.require_finite()
            checkpoint.save_if_due()
            log()
            latest = fits[-1].progress.history[-1]
            advance(len(fits), ", ".join(f"{k} {v:.4g}" for k, v in latest.items() if "loss" in k))
        if done > resumed:
            checkpoint.save()
        advance(len(fits) * (epochs - done))
        return list(map(finish, fits, scored or [None] * len(fits), strict=False))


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
