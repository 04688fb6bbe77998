"""All that one fit needs, as `encode` leaves it in a folder."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core.disk import read_json, write_json
from ..data.encoder import Encoder
from ..data.examples import Inputs, Layout
from ..params.encode import EncodePlan, EncodeSettings
from .backtests import Backtest, Periods
from .covariates import CovariateEncoder, Covariates
from .design import Design
from .history import History
from .panel import Panel
from .regression import fit_regression
from .sampling import Sampler
from .windows import Windows

JUDGED, REFIT = "judged", "refit"
_MOST_TESTED_SERIES = 500  # for each of which a classical model is fitted


@dataclass(frozen=True)
class Prepared:
    design: Design
    panel: Panel
    covariates: Covariates
    periods: Periods
    linear: np.ndarray

    @cached_property
    def windows(self) -> Windows:
        return Windows(self.panel, self.covariates, self.design)

    @cached_property
    def sampler(self) -> Sampler:
        """It holds nothing of the later periods."""
        learnt = self.panel.before(self.periods.validation)
        return Sampler(Windows(learnt, self.covariates, self.design))

    @cached_property
    def validation(self) -> Backtest:
        return Backtest.of(self.windows, self.periods.validation, self.periods.test)

    @cached_property
    def test(self) -> Backtest:
        return Backtest.of(self.windows, self.periods.test, self.periods.end, _MOST_TESTED_SERIES)

    def probe(self, count: int) -> Inputs:
        return self.sampler.draw(count, np.random.default_rng(0)).inputs

    @cached_property
    def layout(self) -> Layout:
        shapes = {name: array.shape[1:] for name, array in self.probe(1).items()}
        return Layout([], features=shapes.pop("features")[0], arrays=shapes)

    @classmethod
    def open(cls, folder: Path) -> Prepared:
        return cls(
            Design.from_json(read_json(folder / "encoder.json")["forecast"]),
            Panel.open(folder),
            Covariates.open(folder),
            Periods(**read_json(folder / "periods.json")),
            np.load(folder / "linear.npy"),
        )


def prepare(history: History, settings: EncodeSettings, folder: Path) -> Prepared:
    dataset, panel, periods = history.dataset, history.panel, history.periods
    learnt = panel.before(periods.validation)
    design = history.design.with_sizes_of(learnt)
    encoder = Encoder.fit(
        dataset, np.unique(learnt.rows[learnt.filled]), EncodePlan(settings=settings)
    )
    covariates = CovariateEncoder(encoder, design)(dataset.read())
    prepared = Prepared(design, panel, covariates, periods, np.empty(0))
    prepared = replace(prepared, linear=fit_regression(prepared.sampler))
    panel.save(folder)
    covariates.save(folder)
    stored = encoder.to_json() | {"forecast": asdict(design)}
    write_json(folder / "encoder.json", stored, indent=None)
    write_json(folder / "periods.json", asdict(periods))
    np.save(folder / "linear.npy", prepared.linear)
    return prepared


def prepared_fits(encoded: Path) -> list[Prepared]:
    """The fit that is judged and then, if there is one, the fit on all the history."""
    return [Prepared.open(encoded / n) for n in (JUDGED, REFIT) if (encoded / n).exists()]
