"""Divide the history into periods, and settle the seasons and the window from the first."""

from fourfold.core.console import say
from fourfold.core.paths import PipelinePaths
from fourfold.forecasting.history import History
from fourfold.params.forecast import ForecastSettings
from fourfold.params.split import SplitSettings

from ..machinery.step import read_section


def split(paths: PipelinePaths) -> None:
    history = History.divided(
        paths.ingested,
        read_section(paths, "split", "forecast", ForecastSettings),
        read_section(paths, "split", "split", SplitSettings),
    )
    history.save(paths.split)
    for note in history.notes():
        say(note)
