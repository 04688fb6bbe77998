"""Saving a stack of fits between epochs, so that a killed or lengthened run goes on from there."""

import hashlib
import json
import time
import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..core.disk import replacing
from .stopping import Progress
from .trainee import Trainee

# Training this many times longer than a save takes keeps saving under 5% of the run.
_WORK_PER_SAVE = 40
_SHORTEST_GAP_SECONDS = 1.0


class Checkpoint:
    """One file. `origin` stands for all that shapes the fits besides their settings."""

    def __init__(self, folder: Path, fits: Sequence[Trainee], origin: str) -> None:
        self._folder, self._fits = folder, fits
        network = fits[0].network
        # At a constant rate, a longer run starts with the very epochs of a shorter one.
        ignored = {"tensorboard"} | (
            {"epochs"} if network.training.schedule == "constant" else set()
        )
        identity = network.settings.model_dump_json() + network.training.model_dump_json(
            exclude=ignored
        )
        self._path = folder / f"{hashlib.sha256((origin + identity).encode()).hexdigest()[:16]}.npz"
        self._due = time.monotonic() + _SHORTEST_GAP_SECONDS

    def resume(self) -> int:
        """Load the checkpoint if it leads to this run, and give the epochs that it has done."""
        for other in self._folder.glob("*.npz"):
            if other != self._path:
                other.unlink()
        try:
            with np.load(self._path) as saved:
                arrays = dict(saved)
        except OSError, ValueError, EOFError, zipfile.BadZipFile:
            return 0
        progresses = [Progress(**each) for each in json.loads(arrays["progress"].tobytes())]
        if (done := max(len(each.history) for each in progresses)) > self._fits[0].last_epoch:
            return 0
        for place, (fit, progress) in enumerate(zip(self._fits, progresses, strict=True)):
            now, fit.best_weights = (
                [array for name, array in arrays.items() if name.startswith(f"{part}{place}_")]
                for part in ("now", "best")
            )
            fit.progress = progress
            fit.replica.restore(now)
        return done

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        started, arrays = time.monotonic(), {}
        for place, fit in enumerate(self._fits):
            parts = {"now": fit.replica.snapshot(with_optimizer=True), "best": fit.best_weights}
            arrays |= {f"{n}{place}_{i}": array for n in parts for i, array in enumerate(parts[n])}
        progresses = json.dumps([asdict(fit.progress) for fit in self._fits])
        arrays["progress"] = np.frombuffer(progresses.encode(), np.uint8)
        with replacing(self._path) as draft:
            np.savez(draft, allow_pickle=False, **arrays)
        now = time.monotonic()
        self._due = now + max(_SHORTEST_GAP_SECONDS, _WORK_PER_SAVE * (now - started))
