"""The whole of `params.yaml`."""

import re
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.errors import SettingError, suggestion
from .candidates import check_space
from .pipeline import Pipeline
from .schedules import Schedule
from .section import Section

NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_-]{0,63}$"

DatasetName = Literal[
    "breast_cancer",
    "diabetes",
    "digits",
    "movie_reviews",
    "churn",
    "imdb",
    "california_housing",
    "fashion_mnist",
]


class DaskSettings(Section):
    """Where searches and batch scoring run. Changing this retrains nothing."""

    scheduler: str | None = None
    """A Dask scheduler's address, such as `tcp://10.0.0.5:8786`."""


class Params(Section):
    """A Fourfold project. Keys that start with `x-` are yours, for anchors or your own stages."""

    datasets: dict[DatasetName, str] = Field(default_factory=dict)
    """Built-in data sets, and where to put them."""
    pipelines: dict[str, Pipeline] = Field(default_factory=dict)
    """The models to build, by name: a letter, then letters, digits, `_` and `-`."""
    schedules: dict[str, Schedule] = Field(default_factory=dict)
    """Retraining and batch scoring, by name, for `fourfold schedule`."""
    dask: DaskSettings = Field(default_factory=DaskSettings)
    """A Dask cluster to work on."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        _check_names("pipelines", self.pipelines)
        _check_names("schedules", self.schedules)
        for name, pipeline in self.pipelines.items():
            try:
                check_space(pipeline.model, pipeline.train, pipeline.tune)
            except SettingError as error:
                raise SettingError(f"pipelines.{name}.{error.key}", error.problem) from None
        for name, schedule in self.schedules.items():
            if schedule.pipeline not in self.pipelines:
                raise SettingError(
                    f"schedules.{name}.{'retrain' if schedule.retrain else 'score'}",
                    f"is '{schedule.pipeline}', which is no pipeline. "
                    + suggestion(schedule.pipeline, self.pipelines),
                )
        return self


def _check_names(section: str, names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not re.fullmatch(NAME_PATTERN, name):
            raise SettingError(
                f"{section}.{name}",
                "is no valid name. Use a letter, then up to 63 letters, digits, _ and -.",
            )
        # Their folders would be one on macOS and Windows.
        if (twin := seen.setdefault(name.lower(), name)) != name:
            raise SettingError(f"{section}.{name}", f"differs from '{twin}' in case alone.")
