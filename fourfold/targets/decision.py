"""What was settled for a target on held-out rows. The defaults change nothing."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

_TINY = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True)
class Decision:
    temperature: float = 1.0  # divides the log odds
    offset: float = 0.0  # then added to the positive class's
    threshold: float = 0.5  # of two classes, the positive is chosen above this probability
    class_weights: list[float] | None = None  # of more, these multiply the probabilities first
    coverage: float | None = None
    # Predictions fall into bands, each with its own half width of interval, in the target's units.
    band_edges: list[float] = field(default_factory=list)
    half_widths: list[float] = field(default_factory=list)
    tags: list[Decision] = field(default_factory=list)  # each is decided as one of two classes
    at_least_one: bool = False  # whether a row with no likely tag gets its likeliest

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Decision:
        return replace(cls(**stored), tags=[cls(**each) for each in stored.get("tags", [])])

    def to_json(self) -> dict[str, Any]:
        kept = ("temperature", "offset", "threshold")
        tags = [{name: getattr(each, name) for name in kept} for each in self.tags]
        return asdict(self) | {"tags": tags}

    @property
    def is_calibrated(self) -> bool:
        return any(each.temperature != 1 or each.offset != 0 for each in (self, *self.tags))

    @property
    def has_intervals(self) -> bool:
        """False for classes, and with too few held-out rows to promise the coverage."""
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
