"""Sizing a forecast's intervals on backtests."""

from dataclasses import dataclass

import numpy as np

from .backtests import Backtest
from .design import Design
from .windows import Forecasts

_ROUNDS = 3
_PRIOR_HORIZONS = 10  # that all steps need one factor, against what each step's own errors say


@dataclass(frozen=True)
class Bands:
    coverage: float
    factors: list[float]  # for each step, on the network's spread

    def around(self, forecasts: Forecasts, design: Design) -> tuple[np.ndarray, np.ndarray]:
        reach = _reach(forecasts.spreads, np.array(self.factors))
        return design.floored(forecasts.points - reach), forecasts.points + reach

    @classmethod
    def fit(cls, backtest: Backtest, forecasts: Forecasts, coverage: float) -> Bands:
        errors, count = np.abs(backtest.truths - forecasts.points), backtest.independent
        factors, has = np.ones(errors.shape[1]), backtest.known.any(axis=0)
        for _ in range(_ROUNDS):
            ratios = errors / _reach(forecasts.spreads, factors)
            by_step = np.nanquantile(ratios[:, has], coverage, axis=0) + 1e-9
            factors[has] *= (by_step / by_step.mean()) ** (count / (count + _PRIOR_HORIZONS))
        ratios = (errors / _reach(forecasts.spreads, factors))[backtest.known]
        # Few and overlapping forecasts understate how far off a later one can be.
        factors *= np.quantile(ratios, coverage, method="higher") * (1 + 0.5 / count)
        return cls(coverage, [float(f"{factor:.5g}") for factor in factors])


def _reach(spreads: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """No step is surer than the one before it."""
    return np.maximum.accumulate(spreads * factors, axis=1)
