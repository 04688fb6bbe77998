"""Saving a fit between epochs, so that a killed or lengthened run goes on from there."""

import hashlib
import json
import time
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..core.disk import replacing
from .fit import Fit
from .stopping import Progress

# Training this many times longer than a save takes keeps saving under 5% of the run.
_WORK_PER_SAVE = 40
_SHORTEST_GAP_SECONDS = 1.0


class Checkpoint:
    """One file. `origin` stands for all that shapes the fit besides its settings."""

    def __init__(self, folder: Path, fit: Fit, origin: str) -> None:
        self._folder, self._fit = folder, fit
        training = fit.network.training
        # At a constant rate, a longer run starts with the very epochs of a shorter one.
        ignored = {"tensorboard"} | ({"epochs"} if training.schedule == "constant" else set())
        identity = fit.network.settings.model_dump_json() + training.model_dump_json(
            exclude=ignored
        )
        self._path = folder / f"{hashlib.sha256((origin + identity).encode()).hexdigest()[:16]}.npz"
        self._due = time.monotonic() + _SHORTEST_GAP_SECONDS

    def resume(self) -> int:
        """Load the checkpoint if it leads to this run, and give the epochs that it has done."""
        fit = self._fit
        for other in self._folder.glob("*"):
            if other != self._path:
                other.unlink()
        try:
            with np.load(self._path) as saved:
                arrays = dict(saved)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return 0
        progress = Progress(**json.loads(arrays["progress"].tobytes()))
        if len(progress.history) > (fit.network.training.epochs or 0):
            return 0
        fit.progress = progress
        fit.replica.restore([array for name, array in arrays.items() if name.startswith("now")])
        fit.best_weights = [array for name, array in arrays.items() if name.startswith("best")]
        return len(progress.history)

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        started, fit = time.monotonic(), self._fit
        parts = {"now": fit.replica.snapshot(with_optimizer=True), "best": fit.best_weights}
        arrays = {f"{name}{i}": array for name in parts for i, array in enumerate(parts[name])}
        arrays["progress"] = np.frombuffer(json.dumps(asdict(fit.progress)).encode(), np.uint8)
        with replacing(self._path) as draft:
            np.savez(draft, allow_pickle=False, **arrays)
        now = time.monotonic()
        self._due = now + max(_SHORTEST_GAP_SECONDS, _WORK_PER_SAVE * (now - started))
