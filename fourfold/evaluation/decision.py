"""From a network's outputs to probabilities, classes and prediction intervals."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from ..files import read_json, write_json

_TINY = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True)
class Decision:
    """What was settled on the validation rows. The defaults change nothing."""

    temperature: float = 1.0  # divides the log odds
    offset: float = 0.0  # then added to the positive class's
    threshold: float = 0.5  # of two classes, the positive is chosen above this probability
    class_weights: list[float] | None = None  # of more, these multiply the probabilities first
    coverage: float | None = None
    # Predictions fall into bands, each with its own half width of interval, in the target's units.
    band_edges: list[float] = field(default_factory=list)
    half_widths: list[float] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Decision":
        stored = read_json(path)
        if (only_width := stored.pop("half_width", None)) is not None:  # a bundle of format 1
            stored["half_widths"] = [only_width]
        return cls(**stored)

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @property
    def is_calibrated(self) -> bool:
        return self.temperature != 1 or self.offset != 0

    @property
    def has_intervals(self) -> bool:
        """False for classes, and with too few validation rows to promise the coverage."""
        return bool(self.half_widths)

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """(rows, classes), from a sigmoid's one column or a softmax's many."""
        if not self.is_calibrated:
            return _by_class(outputs)
        logits = self.logits(outputs)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def logits(self, outputs: np.ndarray) -> np.ndarray:
        given = _by_class(outputs)
        # A float32 sigmoid rounds to 1 within 3e-8 of it, and that must not read as certainty.
        floor = [3e-8, _TINY] if given.shape[1] == 2 else _TINY
        logits = np.log(np.maximum(given, floor)) / self.temperature
        logits[:, 1] += self.offset
        return logits

    def classes(self, probabilities: np.ndarray) -> np.ndarray:
        if probabilities.shape[1] == 2:
            return (probabilities[:, 1] > self.threshold).astype(np.intp)
        if self.class_weights is not None:
            probabilities = probabilities * self.class_weights
        return probabilities.argmax(axis=1)

    def interval(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends, which are NaN unless `has_intervals`."""
        reach = np.take(self.half_widths or [np.nan], np.searchsorted(self.band_edges, values))
        return values - reach, values + reach


def _by_class(outputs: np.ndarray) -> np.ndarray:
    given = np.asarray(outputs, np.float64)
    return np.concatenate([1 - given, given], axis=1) if given.shape[1] == 1 else given
