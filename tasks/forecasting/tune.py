"""Settle the `model` and `train` settings: the user's own, or the winner of a search."""

from pathlib import Path
from typing import TYPE_CHECKING

from fourfold.core.paths import PipelinePaths
from fourfold.params.encode import EncodeSettings
from fourfold.params.tune import TuneSettings

from ..machinery.searching import settle_settings
from ..machinery.step import read_section

if TYPE_CHECKING:
    from fourfold.training.search.folds import FoldSource


def tune(paths: PipelinePaths) -> None:
    def folds(settings: TuneSettings, scratch: Path) -> FoldSource:
        from fourfold.forecasting.history import History
        from fourfold.training.search.rolling import RollingFolds

        encode = read_section(paths, "tune", "encode", EncodeSettings)
        return RollingFolds(History.open(paths.ingested, paths.split), encode, settings, scratch)

    settle_settings(paths, folds)
