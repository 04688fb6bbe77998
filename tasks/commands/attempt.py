"""A pipeline's first steps, tried on someone's data so that `add` can say what it found."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fourfold.core.console import say
from fourfold.core.errors import FourfoldError
from fourfold.data.dataset import Dataset
from fourfold.data.effects import check_split
from fourfold.data.ingestion import ingest_loaded
from fourfold.data.loading import Loaded, load
from fourfold.data.profile import column_table, summary
from fourfold.data.split_signs import parts_column, series_column
from fourfold.data.splitting import split_notes, split_rows
from fourfold.data.survey import likely_need, suited_family
from fourfold.params.forecast import ForecastSettings
from fourfold.params.model import reads_arrays_as_images
from fourfold.params.pipeline import Pipeline
from fourfold.params.split import SplitSettings

_LONGEST_KEY = 64


@dataclass(frozen=True)
class Tried:
    loaded: Loaded
    dataset: Dataset
    family: str
    sections: dict[str, dict[str, Any]]  # of the pipeline, between `data` and `model`
    encoders: dict[str, tuple[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Attempt:
    root: Path
    pipeline: Pipeline
    stated: dict[str, Any]
    family: str | None
    scratch: Path

    def as_rows(self, *, will_be_copied: bool) -> Tried:
        root, family, needs = self.root, self.family, self.pipeline.model.needs
        split, as_images = SplitSettings(**self.stated["split"]), reads_arrays_as_images(needs)
        loaded = load(
            root, self.pipeline.data, split.named_columns(), as_images=as_images if family else None
        )
        loaded.will_be_copied = will_be_copied
        dataset = ingest_loaded(
            root, loaded, needs if family else likely_need(loaded), self.scratch
        )
        if found := _split_shown_by(dataset, self.stated["split"]):
            again = replace(
                self, stated=self.stated | {"split": found}, scratch=self.scratch / "again"
            )
            return again.as_rows(will_be_copied=will_be_copied)
        check_split(split, dataset)
        _report(dataset, split_notes(dataset, split_rows(dataset, split)))
        named, encoders = self.stated.get("pretrained", {}), {}
        if any(named.values()) or any(feature.has_parts for feature in dataset.features):
            from .choosing import choose_encoders

            encoders = choose_encoders(root, dataset, named)
        sections = {"split": _split_section(split, loaded, dataset)}
        return Tried(loaded, dataset, family or suited_family(dataset), sections, encoders)

    def as_series(self, settings: ForecastSettings) -> Tried:
        from fourfold.forecasting.history import History
        from fourfold.forecasting.ingestion import ingest_series, load_series

        if any(self.stated.get("pretrained", {}).values()):
            raise FourfoldError("A forecast reads no texts or images. Leave --pretrained out.")
        loaded = load_series(self.root, self.pipeline.data, settings)
        ingest_series(loaded, settings, self.scratch)
        history = History.divided(self.scratch, settings, self.pipeline.split)
        _report(history.dataset, history.notes())
        subject, stated = history.design.subject, settings.model_dump(exclude_defaults=True)
        named = {key: getattr(subject, key) for key in ("time", "series", "known") if key in stated}
        unsaid = {key: "auto" for key in ("season", "window") if key not in stated}
        sections = {
            "forecast": stated | named | unsaid,
            "split": self.pipeline.split.model_dump(include={"test", "validation"}),
        }
        return Tried(loaded, history.dataset, self.family or "wide_deep", sections)


def _report(dataset: Dataset, notes: list[str]) -> None:
    profile = dataset.profile
    for line in ["", *column_table(profile), "", *summary(profile, columns=False), *notes]:
        say(line)


def _split_shown_by(dataset: Dataset, stated: dict[str, Any]) -> dict[str, Any] | None:
    """The `split` section with what the data itself asks for, if that is more than is stated."""
    if not stated.keys() & {"column", "time", "group"} and (column := parts_column(dataset)):
        say(f"The column {column!r} gives each row its part, so it is split.column.")
        return stated | {"column": column}
    if "time" not in stated and (time := series_column(dataset)):
        say(
            f"The rows are a series in {time!r}, so the latest ones will test the model. "
            "To shuffle them instead, remove split.time."
        )
        return stated | {"time": time}
    return None


def _split_section(stated: SplitSettings, loaded: Loaded, dataset: Dataset) -> dict[str, Any]:
    """With the key pinned, neither new rows nor new columns change which columns place a row."""
    split, key = stated.model_dump(exclude_none=True) | loaded.split_columns, dataset.profile["key"]
    is_worth_pinning = 0 < len(key) <= _LONGEST_KEY and not (stated.time or stated.group)
    return split | {"key": key} if is_worth_pinning else split
