"""What every network in training has, whatever it learns from."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..core.errors import SettingError
from ..networks.network import Network
from .replica import Replica
from .steps import Steps
from .stopping import Progress


class Trainee:
    def __init__(self, network: Network) -> None:
        self.network, self.progress = network, Progress()
        self.last_epoch = network.training.epochs or 0
        self.best_weights: list[np.ndarray] = []

    def attach(self, steps: Steps, replica: Replica) -> None:
        self.steps, self.replica = steps, replica
        replica.start_from(self.network.body)

    @property
    def is_running(self) -> bool:
        return not (self.progress.stopped_early or self.progress.diverged)

    def require_finite(self) -> None:
        if self.progress.diverged:
            training, epoch = self.network.training, len(self.progress.history)
            rate = training.learning_rate or 0
            clipping = "" if training.clip_norm else ", or set train.clip_norm to 1"
            raise SettingError(
                "train.learning_rate",
                f"is {rate:g}, and the loss stopped being finite in epoch {epoch}, so there is no "
                f"model. Try {rate / 10:g}{clipping}.",
            )

    @contextmanager
    def kept_weights(self) -> Iterator[None]:
        """Put the best weights into the Keras model, and meanwhile answer with them."""
        latest = self.replica.snapshot(with_optimizer=False)
        self.replica.restore(self.best_weights)
        self.replica.copy_to(self.network.body)
        yield
        self.replica.restore(latest)
