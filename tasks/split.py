"""Divide the rows into training, validation and test rows."""

from fourfold.core.console import say
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.effects import check_split
from fourfold.data.splitting import split_notes, split_rows
from fourfold.params.split import SplitSettings

from .machinery.step import read_section


def split(paths: PipelinePaths) -> None:
    dataset = Dataset.open(paths.ingested)
    settings = read_section(paths, "split", "split", SplitSettings)
    check_split(settings, dataset)
    parts = split_rows(dataset, settings)
    parts.save(paths.split)
    for note in split_notes(dataset, parts):
        say(note)
