"""Read the user's data, settle its types, and leave out what can only mislead."""

from fourfold.core.console import say
from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths
from fourfold.data import ingestion
from fourfold.data.dataset import Dataset, replace_targets
from fourfold.data.profile import summary
from fourfold.params.data import DataSettings
from fourfold.targets.losses import under_loss

from .machinery.fetching import image_side
from .machinery.step import read_section
from .machinery.trial import adopt_trial


def ingest(paths: PipelinePaths) -> None:
    if not adopt_trial(paths):
        ingestion.ingest(
            paths.root,
            read_section(paths, "ingest", "data", DataSettings),
            read_section(paths, "ingest", "needs", str | None),
            read_section(paths, "ingest", "split_columns", dict),
            paths.ingested,
            image_side(paths.root, read_section(paths, "ingest", "image_encoder", str | None)),
        )
    dataset = Dataset.open(paths.ingested)
    if loss := read_json(paths.config("ingest")).get("loss"):
        replace_targets(paths.ingested, under_loss(dataset.targets, dataset.truths, *loss))
    for line in summary(dataset.profile):
        say(line)
