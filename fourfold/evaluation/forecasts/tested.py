"""A forecast's backtests over the test period: the model's, the network's and the baselines'."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.charts import Curve
from ...core.disk import read_json
from ...core.paths import PipelinePaths
from ...data.rows import Rows
from ...forecasting.backtests import Backtest
from ...forecasting.bands import Bands
from ...forecasting.prepared import prepared_fits
from ...forecasting.windows import Forecasts
from ...members.stored import Learnt
from ...members.wording import is_network_alone
from ...model.member import OnnxMember
from ...params.evaluate import EvaluateSettings
from .rivals import tested_rivals


class Tested:
    def __init__(self, paths: PipelinePaths, settings: EvaluateSettings) -> None:
        self._paths, self.coverage = paths, settings.coverage
        self.fits = prepared_fits(paths.encoded)
        self.prepared, self.design = self.fits[0], self.fits[0].design
        self.backtest, self.member = self.prepared.test, OnnxMember(Learnt(paths.blend).judged)
        self.rivals = tested_rivals(paths.baselines)
        self.metric = str(settings.metric or self.backtest.metric)

    def _forecasts(self, backtest: Backtest) -> Forecasts:
        return backtest.windows.forecast(self.member, backtest.origins)

    @cached_property
    def forecasts(self) -> Forecasts:
        return self._forecasts(self.backtest)

    @cached_property
    def validated(self) -> Forecasts:
        return self._forecasts(self.prepared.validation)

    @cached_property
    def network(self) -> np.ndarray | None:
        """None where the network is the whole model."""
        if is_network_alone(read_json(self._paths.blend / "weights.json")):
            return None
        member = OnnxMember(Learnt(self._paths.network).judged)
        return self.backtest.windows.forecast(member, self.backtest.origins).points

    @cached_property
    def bands(self) -> Bands:
        return Bands.fit(self.prepared.validation, self.validated, self.coverage)

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        return self.bands.around(self.forecasts, self.design)

    @cached_property
    def held(self) -> np.ndarray:
        """Which values fell inside their interval."""
        return (self.backtest.truths >= self.ends[0]) & (self.backtest.truths <= self.ends[1])

    @cached_property
    def shipped_bands(self) -> Bands:
        """A refitted model has learnt from the test period, so its intervals may too."""
        if len(self.fits) == 1:
            return self.bands
        origins = np.append(self.prepared.validation.origins, self.backtest.origins)
        both = Forecasts(*map(np.vstack, zip(self.validated, self.forecasts, strict=True)))
        return Bands.fit(Backtest(self.backtest.windows, origins), both, self.coverage)

    def table(self, rows: Rows) -> pd.DataFrame:
        """A row for each value that was forecast, from each origin."""
        subject, backtest = self.design.subject, self.backtest
        origins, steps = np.nonzero(backtest.known)
        windows = backtest.windows
        sources = windows.panel.rows[backtest.origins[origins]]
        ticks, like = backtest.ticks[origins] + steps + 1, rows[subject.time][sources]
        columns: dict[str, Any] = {name: rows[name][sources].tolist() for name in subject.series}
        columns[subject.time] = subject.clock.written(subject.clock.times(ticks, like))
        names = ("actual", "prediction", "prediction_low", "prediction_high")
        values = (backtest.truths, self.forecasts.points, *self.ends)
        columns["steps_ahead"] = steps + 1
        columns |= {name: each[origins, steps] for name, each in zip(names, values, strict=True)}
        return pd.DataFrame(columns)

    def curves_by_step(self, summary: dict[str, Any]) -> dict[str, Curve]:
        steps = pd.DataFrame(summary["steps"], dtype=float)
        return {
            f"{name}_by_step": Curve(steps["step"].to_numpy(), steps[name].to_numpy())
            for name in dict.fromkeys([self.metric, "coverage"])
        }
