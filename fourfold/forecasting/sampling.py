"""Drawing windows to learn from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.errors import FourfoldError
from ..data.examples import Inputs
from .windows import Windows

_SHORTENED_SHARE = 0.04
_LARGEST_CORRECTION = 100.0


class Drawn(NamedTuple):
    inputs: Inputs
    wanted: np.ndarray  # (windows, horizon) corrections,
    known: np.ndarray  # and 1 where a step has one


class Sampler:
    def __init__(self, windows: Windows) -> None:
        self.windows, origins = windows, windows.origins
        if not len(origins):
            raise FourfoldError(
                "No series has two values within a horizon of each other in the training period. "
                "Bring more history, or lower split.test and split.validation."
            )
        # Most forecasts are made from a whole window, so a series' first steps count for less.
        chances = np.minimum(windows.panel.ages[origins] / windows.design.window, 1) + 0.02
        self.count, self._ends = len(origins), chances.cumsum()

    def draw(self, count: int, random: np.random.Generator) -> Drawn:
        """A few have their history cut short, which teaches the model about new series."""
        window = self.windows.design.window
        places = np.searchsorted(self._ends, random.random(count) * self._ends[-1])
        ages = np.where(random.random(count) < _SHORTENED_SHARE, random.random(count), 1)
        return self._drawn(self.windows.origins[places], np.ceil(window**ages))

    def distinct(self, most: int) -> Iterator[Drawn]:
        """Up to so many windows, none twice, in batches."""
        marks = (np.arange(most) + np.random.default_rng(0).random(most)) / most
        origins = self.windows.origins[np.unique(self._ends.searchsorted(marks * self._ends[-1]))]
        return map(self._drawn, self.windows.batches(origins))

    def _drawn(self, origins: np.ndarray, ages: np.ndarray | None = None) -> Drawn:
        cut = self.windows.cut(origins, ages)
        wanted = (self.windows.truths(origins) - cut.base) / cut.scale
        known = ~np.isnan(wanted)
        wanted = np.where(known, wanted, 0).clip(-_LARGEST_CORRECTION, _LARGEST_CORRECTION)
        return Drawn(cut.inputs, wanted.astype(np.float32), known.astype(np.float32))
