"""Read the user's data, settle its types, and leave out what can only mislead."""

from fourfold.console import say
from fourfold.data import ingestion
from fourfold.data.profile import summary
from fourfold.params.data import DataSettings
from fourfold.paths import PipelinePaths

from .step import read_section


def ingest(paths: PipelinePaths) -> None:
    data = read_section(paths, "ingest", "data", DataSettings)
    dataset = ingestion.ingest(
        paths.root,
        data,
        read_section(paths, "ingest", "kind", str),
        read_section(paths, "ingest", "split_columns", dict),
        paths.ingested,
    )
    for line in summary(dataset.profile):
        say(line)
    source = paths.root / data.path
    if dataset.schema.image_column and source.is_file() and source.suffix.lower() != ".zip":
        say(
            f"DVC versions only {data.path}, and won't see an image change. Set data.path to a "
            "folder that holds both the table and its images."
        )
