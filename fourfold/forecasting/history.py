"""The ingested series with their periods and design, as `split` leaves them."""

from dataclasses import asdict, dataclass
from pathlib import Path

from ..core.disk import read_json, write_json
from ..data.dataset import Dataset
from ..params.forecast import ForecastSettings
from ..params.split import SplitSettings
from .backtests import Periods, divide
from .design import Design, settle_design
from .panel import Panel, Subject


@dataclass(frozen=True)
class History:
    dataset: Dataset
    panel: Panel
    design: Design
    periods: Periods

    @classmethod
    def divided(cls, ingested: Path, settings: ForecastSettings, split: SplitSettings) -> History:
        dataset, panel = Dataset.open(ingested), Panel.open(ingested / "panel")
        subject = Subject.from_json(read_json(ingested / "subject.json"))
        periods = divide(subject, panel, split)
        design = settle_design(subject, settings, dataset.read(), panel, periods.validation)
        return cls(dataset, panel, design, periods)

    @classmethod
    def open(cls, ingested: Path, split: Path) -> History:
        return cls(
            Dataset.open(ingested),
            Panel.open(ingested / "panel"),
            Design.from_json(read_json(split / "design.json")),
            Periods(**read_json(split / "periods.json")),
        )

    def save(self, split: Path) -> None:
        write_json(split / "design.json", asdict(self.design))
        write_json(split / "periods.json", asdict(self.periods))

    def notes(self) -> list[str]:
        shown, periods = self.design.subject.clock.shown, self.periods
        rows = periods.rows(self.panel)
        return [
            f"Split the rows by time: {rows['train']:,} train, {rows['validation']:,} validation "
            f"from {shown(periods.validation)}, {rows['test']:,} test from {shown(periods.test)}.",
            self.design.in_words(),
        ]
