"""The folds of a forecast's search. Each is scored on a later stretch than it learnt from."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ...core.errors import FourfoldError, SettingError
from ...data.examples import Layout
from ...forecasting.backtests import Periods
from ...forecasting.history import History
from ...forecasting.prepared import Prepared, prepare
from ...params.encode import EncodeSettings
from ...params.tune import TuneSettings
from .jobs import Job, Outcome, by_key


@dataclass(frozen=True)
class SeriesJob(Job):
    def open_folds(self, folder: Path) -> list[Prepared]:
        return [Prepared.open(each) for each in sorted(folder.iterdir())]

    def validate(self, folds: list[Any]) -> list[Outcome]:
        return [self._outcome(folds, epochs) for epochs in self.epochs]

    def _outcome(self, folds: list[Prepared], epochs: int | None) -> Outcome:
        from ..forecasting import SeriesFit, each_attached, train_side_by_side

        train, scores = self.train.model_copy(update={"epochs": epochs}), []
        try:
            fits = [SeriesFit(self.model, train, fold, self.rows) for fold in folds]
            for fit in fits:
                with each_attached([fit]):
                    list(train_side_by_side([fit]))
                    with fit.kept_weights():
                        points = fit.forecast(fit.prepared.test).points
                scores.append(fit.prepared.test.errors(points).score(self.metric))
        except FourfoldError as error:
            return Outcome("failed", note=str(error))
        if not np.isfinite(scores).all():
            return Outcome("failed", note=f"{self.metric} is undefined on a fold")
        network = fits[0].network
        settings = by_key(network.settings, network.training)
        return Outcome("complete", scores, network.model.count_params(), settings)


@dataclass
class RollingFolds:
    """The search sees nothing of the test period."""

    history: History
    encode: EncodeSettings
    tune: TuneSettings
    scratch: Path
    job_type: ClassVar[type[Job]] = SeriesJob

    @property
    def metric(self) -> str:
        return self.tune.metric or self.history.design.metric

    @property
    def row_count(self) -> int:
        return self.history.periods.rows(self.history.panel)["train"]

    @cached_property
    def layout(self) -> Layout:
        return Prepared.open(self._folder / "00").layout

    def folder_for(self, job: Job) -> Path:
        return self._folder

    @cached_property
    def _folder(self) -> Path:
        history, folds, horizon = self.history, self.tune.folds, self.history.design.horizon
        panel = history.panel.before(history.periods.test)
        steps = np.append(np.unique(panel.ticks[panel.filled]), history.periods.test)
        stretch = max(horizon, len(steps) // (2 * folds + 2))
        if len(steps) <= (folds + 2) * stretch:
            raise SettingError(
                "tune.folds",
                f"is {folds}, which needs {(folds + 2) * horizon:,} steps before the test period, "
                f"and there are {len(steps) - 1:,}. Lower it, or bring more history.",
            )
        cuts = steps[::-stretch][: folds + 2][::-1].tolist()
        for place in range(folds):
            fold = replace(history, panel=panel, periods=Periods(*cuts[place : place + 3]))
            prepare(fold, self.encode, self.scratch / f"{place:02}")
        return self.scratch
