"""Rolling backtests: which periods they cover, where they start, and how they are scored."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..core.errors import FourfoldError
from ..params.split import SplitSettings
from ..targets.amount import AmountAnswers
from ..targets.resampling import Samples
from .panel import Panel, Subject
from .windows import Windows

_MOST_CELLS, _MOST_WINDOWS = 200_000, 5000
_FEWEST_TRAINING_STEPS = 8
_ENOUGH_SERIES, _MOST_BLOCKS = 30, 30


@dataclass(frozen=True)
class Periods:
    """The first tick of each. They are the same for all series, so none learns another's future."""

    validation: int
    test: int
    end: int

    def rows(self, panel: Panel) -> dict[str, int]:
        places = np.searchsorted([self.validation, self.test], panel.ticks[panel.filled], "right")
        counts = np.bincount(places, minlength=3).tolist()
        return dict(zip(("train", "validation", "test"), counts, strict=True))


def divide(subject: Subject, panel: Panel, settings: SplitSettings) -> Periods:
    """By shares of the rows, with a whole horizon or more in each period."""
    ticks, horizon = np.sort(panel.ticks[panel.filled]), subject.horizon
    least = max(horizon, _FEWEST_TRAINING_STEPS)
    steps = np.unique(ticks)
    if (longest := int(np.bincount(panel.series[panel.filled]).max())) < least + 2 * horizon:
        shorter = min(longest // 3, (longest - _FEWEST_TRAINING_STEPS) // 2)
        raise FourfoldError(
            f"To learn to forecast {horizon:,} steps and to be tested, a series needs "
            f"{least + 2 * horizon:,} values or more, and the longest has {longest:,}. Bring more "
            f"history{f', or lower forecast.horizon to {shorter:,}' * (shorter > 0)}."
        )

    def start(share: float) -> int:
        return int(np.searchsorted(steps, ticks[int(len(ticks) * (1 - share))]))

    test = int(np.clip(start(settings.test), least + horizon, len(steps) - horizon))
    validation = np.clip(start(settings.test + settings.validation), least, test - horizon)
    return Periods(int(steps[validation]), int(steps[test]), int(steps[-1]) + 1)


@dataclass(frozen=True)
class Errors(AmountAnswers):
    scales: np.ndarray = field(default_factory=lambda: np.ones(1))

    def mase(self, samples: Samples) -> np.ndarray:
        """A series that had never changed has no scale, and no say."""
        has = self.scales > 0
        scaled = np.abs(self.scores - self.truth) / np.where(has, self.scales, np.inf)
        return samples.total(scaled) / samples.total(has * 1.0)

    def smape(self, samples: Samples) -> np.ndarray:
        size = np.abs(self.scores) + np.abs(self.truth)
        return samples.mean(200 * np.abs(self.scores - self.truth) / np.where(size, size, 1))


@dataclass(frozen=True)
class Backtest:
    """Forecasts for it are (origins, horizon)."""

    windows: Windows
    origins: np.ndarray

    @classmethod
    def of(cls, windows: Windows, start: int, stop: int, most_series: int = 0) -> Backtest:
        """Of the ticks from `start` up to `stop`, from origins that are spread evenly."""
        panel, design, origins = windows.panel, windows.design, windows.origins
        ticks, ages = panel.ticks[origins], panel.ages[origins]
        is_inside = (ticks >= start - 1) & (ticks + design.horizon < stop)
        is_grown = is_inside & (ages >= design.least_history)
        origins = origins[is_grown if is_grown.any() else is_inside]
        if len(series := np.unique(panel.series[origins])) > most_series > 0:
            chosen = series[np.linspace(0, len(series) - 1, most_series).astype(int)]
            origins = origins[np.isin(panel.series[origins], chosen)]
        stride = len(origins) // min(_MOST_WINDOWS, _MOST_CELLS // design.horizon) + 1
        # Or each step ahead would always fall on the same hour or weekday.
        while math.gcd(stride, design.long_season or design.season) > 1:
            stride += 1
        return cls(windows, origins[::stride])

    def __len__(self) -> int:
        return len(self.origins)

    def take(self, kept: np.ndarray) -> Backtest:
        return replace(self, origins=self.origins[kept])

    @cached_property
    def truths(self) -> np.ndarray:
        return self.windows.truths(self.origins)

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.truths)

    @cached_property
    def scales(self) -> np.ndarray:
        return self.windows.mase_scales(self.origins)

    @property
    def series(self) -> np.ndarray:
        return self.windows.panel.series[self.origins]

    @property
    def ticks(self) -> np.ndarray:
        return self.windows.panel.ticks[self.origins]

    def errors(self, forecasts: np.ndarray, step: int | None = None) -> Errors:
        """Of every step ahead, or of one."""
        columns = np.s_[:] if step is None else np.s_[:, step : step + 1]
        kept = self.known[columns]
        scales, said = np.broadcast_to(self.scales[:, None], kept.shape), forecasts[columns][kept]
        return Errors(self.truths[columns][kept], said, said, scales=scales[kept])

    @property
    def metric(self) -> str:
        """What members are chosen by. Series that never changed have no MASE."""
        return self.windows.design.metric if self.scales.any() else "mae"

    def loss(self, forecasts: np.ndarray) -> float:
        return self.errors(forecasts).score(self.metric)

    @cached_property
    def independent(self) -> float:
        """How many whole horizons its different values make up."""
        horizon = self.windows.design.horizon
        steps = self.ticks[:, None] + np.arange(horizon) - self.ticks.min()
        cells = self.series[:, None].astype(np.int64) * (steps.max() + 1) + steps
        return len(np.unique(cells[self.known])) / horizon

    @cached_property
    def samples(self) -> Samples:
        """Neighbouring errors are alike, so whole series, or long stretches of few, are drawn."""
        horizon, kept = self.windows.design.horizon, self.known
        steps = self.ticks[:, None] + np.arange(horizon) - self.ticks.min()
        groups = np.broadcast_to(self.series[:, None].astype(np.int64), steps.shape)
        if len(np.unique(self.series)) < _ENOUGH_SERIES:
            groups = groups * (_MOST_BLOCKS + 1) + steps // max(horizon, steps.max() / _MOST_BLOCKS)
        return Samples.bootstrap(int(kept.sum()), groups[kept])
