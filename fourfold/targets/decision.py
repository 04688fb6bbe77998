"""What was settled for a target on held-out rows. The defaults change nothing."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

_TINY = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True)
class Prices:
    """Of a false positive and a false negative, where a column gives either."""

    columns: list[str | None]
    usual: list[float]  # the price, or what stands in for a blank one

    def of(self, cells: Mapping[str, Any]) -> np.ndarray:
        """(rows, 2). A negative price counts as none."""
        each = [
            np.where(np.isfinite(cells[name]), np.maximum(cells[name], 0), usual) if name else usual
            for name, usual in zip(self.columns, self.usual, strict=True)
        ]
        return np.column_stack(np.broadcast_arrays(*each))


@dataclass(frozen=True)
class Decision:
    temperature: float = 1.0  # divides the log odds
    offset: float = 0.0  # then added to the positive class's, or to a quantile
    threshold: Any = 0.5  # of two classes, the positive is chosen above this probability
    class_weights: list[float] | None = None  # of more, these multiply the probabilities first
    coverage: float | None = None
    # Predictions fall into bands, each with its own half width of interval, in the target's units.
    band_edges: list[float] = field(default_factory=list)
    half_widths: list[float] = field(default_factory=list)
    tags: list[Decision] = field(default_factory=list)  # each is decided as one of two classes
    at_least_one: bool = False  # whether a row with no likely tag gets its likeliest
    centres: list[float] = field(default_factory=list)  # of the bands' intervals, if not at 0
    prices: Prices | None = None  # which give each row a threshold of its own

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Decision:
        tags, prices = [cls(**each) for each in stored.get("tags", [])], stored.get("prices")
        return replace(cls(**stored), tags=tags, prices=prices and Prices(**prices))

    def to_json(self) -> dict[str, Any]:
        kept = ("temperature", "offset", "threshold")
        tags = [{name: getattr(each, name) for name in kept} for each in self.tags]
        later = ("centres", "prices")  # left out while unset, so that a bundle keeps its id
        return {k: v for k, v in asdict(self).items() if v or k not in later} | {"tags": tags}

    def at(self, prices: np.ndarray) -> Decision:
        """With the threshold at which each row's two mistakes are expected to cost the same."""
        total = prices.sum(axis=-1)
        even = np.full(total.shape, 0.5)
        return replace(self, threshold=np.divide(prices[..., 0], total, even, where=total > 0))

    @property
    def reaches(self) -> np.ndarray:
        """(2, bands): where each band's interval starts and ends, from the prediction."""
        return np.outer([-1, 1], self.half_widths) + (self.centres or 0)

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
        bands = np.searchsorted(self.band_edges, values)
        reach = np.take(self.half_widths or [np.nan], bands)
        if not self.centres:
            return values - reach, values + reach
        below, above = self.reaches[:, bands]
        return values + below, values + above


def _by_class(outputs: np.ndarray) -> np.ndarray:
    given = np.asarray(outputs, np.float64)
    return np.concatenate([1 - given, given], axis=1) if given.shape[1] == 1 else given
