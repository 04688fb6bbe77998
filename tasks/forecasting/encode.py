"""Prepare the fit that will be judged, and the one on all the history."""

import shutil
from dataclasses import replace

from fourfold.core.paths import PipelinePaths
from fourfold.forecasting.backtests import Periods
from fourfold.forecasting.history import History
from fourfold.forecasting.prepared import JUDGED, REFIT, prepare
from fourfold.params.encode import EncodeSettings

from ..machinery.step import read_section


def encode(paths: PipelinePaths) -> None:
    history = History.open(paths.ingested, paths.split)
    settings = read_section(paths, "encode", "encode", EncodeSettings)
    shutil.rmtree(paths.encoded, ignore_errors=True)
    prepare(history, settings, paths.encoded / JUDGED)
    if read_section(paths, "encode", "refit", bool):
        end = history.periods.end
        prepare(replace(history, periods=Periods(end, end, end)), settings, paths.encoded / REFIT)
