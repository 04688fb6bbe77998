"""Compiled steps, kept for the next fit of the same architecture."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .steps import Steps
from .trainee import Trainee

_MOST_KEPT = 4
# Settings that reach the compiled steps as data, or not at all.
_NOT_COMPILED = {"learning_rate", "schedule", "epochs", "patience", "class_weights", "seed"}

_idle: dict[tuple, Steps] = {}
_lock = threading.Lock()


@contextmanager
def attached(fits: Sequence[Trainee]) -> Iterator[None]:
    """Give fits of one architecture their steps, which no other thread uses meanwhile."""
    network = fits[0].network
    key = (
        network.architecture,
        network.training.model_dump_json(exclude=_NOT_COMPILED),
        len(fits),
    )
    with _lock:
        steps = _idle.pop(key, None)
    steps = steps or Steps(network, len(fits))
    for fit, replica in zip(fits, steps.replicas, strict=True):
        fit.attach(steps, replica)
    try:
        yield
    finally:
        with _lock:
            _idle[key] = steps
            if len(_idle) > _MOST_KEPT:
                del _idle[next(iter(_idle))]
