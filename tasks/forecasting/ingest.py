"""Read the user's dated rows, and put them in order by series and time."""

from fourfold.core.console import say
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.profile import summary
from fourfold.forecasting.ingestion import ingest_series, load_series
from fourfold.params.data import DataSettings
from fourfold.params.forecast import ForecastSettings

from ..machinery.step import read_section
from ..machinery.trial import adopt_trial


def ingest(paths: PipelinePaths) -> None:
    if not adopt_trial(paths):
        data = read_section(paths, "ingest", "data", DataSettings)
        settings = read_section(paths, "ingest", "forecast", ForecastSettings)
        ingest_series(load_series(paths.root, data, settings), settings, paths.ingested)
    for line in summary(Dataset.open(paths.ingested).profile):
        say(line)
