"""Settle the `model` and `train` settings: the user's own, or the winner of a search."""

from pathlib import Path
from typing import TYPE_CHECKING

from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.effects import check_network
from fourfold.data.splitting import Split
from fourfold.params.encode import EncodePlan
from fourfold.params.split import SplitSettings
from fourfold.params.tune import TuneSettings

from .machinery.searching import settle_settings, stated_settings
from .machinery.step import read_section

if TYPE_CHECKING:
    from fourfold.training.search.folds import FoldSource


def tune(paths: PipelinePaths) -> None:
    model, train, settings = stated_settings(paths)
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    holds_out = len(split.validation) or (train.folds > 1 if train.folds else model.is_blended)
    check_network(model, train, settings, dataset, holds_out)

    def folds(settings: TuneSettings, scratch: Path) -> FoldSource:
        from fourfold.training.search.folds import Folds

        from .machinery.encoders import with_encoders

        plan = read_section(paths, "tune", "encode", EncodePlan)
        plan, embedders = with_encoders(paths, dataset, plan, searched=split.train)
        division = read_section(paths, "tune", "split", SplitSettings)
        return Folds(dataset, split.train, division, plan, settings, scratch, embedders)

    settle_settings(paths, folds)
