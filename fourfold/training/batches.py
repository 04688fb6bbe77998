"""Which rows each step of an epoch sees, and at what learning rate.

All of it follows from the seed and the epoch's number, so a run can resume at any epoch.
"""

import math

import numpy as np

from ..data.examples import Inputs, kind_of
from ..params.train import TrainSettings

NO_ROW = -1
_BATCHES_SORTED_TOGETHER = 50
_WARM_UP_SHARE = 0.05
_DECAYS = {
    "cosine": lambda done: (1 + np.cos(np.pi * done)) / 2,
    "linear": lambda done: 1 - done,
    "exponential": lambda done: 0.01**done,
}


def in_batches(order: np.ndarray, batch_size: int) -> np.ndarray:
    """(steps, batch_size) row numbers. `NO_ROW` fills the last batch."""
    rows = np.full(math.ceil(len(order) / batch_size) * batch_size, NO_ROW)
    rows[: len(order)] = order
    return rows.reshape(-1, batch_size)


def shuffled_batches(
    count: int, batch_size: int, lengths: np.ndarray | None, random: np.random.Generator
) -> np.ndarray:
    """Texts of like length share a batch, so that little time goes on padding."""
    order = random.permutation(count)
    if lengths is None:
        return in_batches(order, batch_size)
    # The noise keeps a batch from being all one class where length gives the class away.
    rough_lengths = lengths[order] * random.uniform(0.9, 1.1, count)
    pools = np.arange(count) // (batch_size * _BATCHES_SORTED_TOGETHER)
    return random.permutation(in_batches(order[np.lexsort((rough_lengths, pools))], batch_size))


def learning_rates(training: TrainSettings, epoch: int, steps: int) -> np.ndarray:
    """The rate at each step of an epoch, counted from 0."""
    assert training.learning_rate and training.epochs and training.schedule
    if training.schedule == "constant":
        return np.full(steps, training.learning_rate, np.float32)
    done = (epoch + (np.arange(steps) + 0.5) / steps) / training.epochs
    warm_up = min(_WARM_UP_SHARE, 1 / training.epochs)
    decay = _DECAYS[training.schedule](np.maximum(done - warm_up, 0) / (1 - warm_up))
    return (training.learning_rate * np.minimum(done / warm_up, decay)).astype(np.float32)


def augmented(inputs: Inputs, kinds: list[str], random: np.random.Generator) -> Inputs:
    return {
        name: _moved(array, kinds, random) if kinds and kind_of(name) == "pixels" else array
        for name, array in inputs.items()
    }


def _moved(pixels: np.ndarray, kinds: list[str], random: np.random.Generator) -> np.ndarray:
    count, height, width, _ = pixels.shape
    if "mirror" in kinds:
        pixels = np.where(random.random((count, 1, 1, 1)) < 0.5, pixels[:, :, ::-1], pixels)
    if "shift" in kinds and (reach := min(height, width) // 16):
        edges = ((0, 0), (reach, reach), (reach, reach), (0, 0))
        views = np.lib.stride_tricks.sliding_window_view(
            np.pad(pixels, edges, mode="edge"), (height, width), axis=(1, 2)
        )
        down, across = random.integers(2 * reach + 1, size=(2, count))
        pixels = views[np.arange(count), down, across].transpose(0, 2, 3, 1)
    return np.ascontiguousarray(pixels)
