"""The whole of `params.yaml`."""

import re
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.errors import FourfoldError, SettingError, suggestion
from .candidates import check_space, encode_plan
from .encode import EncodeSettings
from .pipeline import Pipeline
from .schedules import Schedule
from .section import Section

NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_-]{0,63}$"

DatasetName = Literal[
    "breast_cancer",
    "diabetes",
    "digits",
    "movie_reviews",
    "co2",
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
                _check_inputs(pipeline)
            except SettingError as error:
                raise SettingError(f"pipelines.{name}.{error.key}", error.problem) from None
        for name, schedule in self.schedules.items():
            if schedule.pipeline not in self.pipelines:
                raise SettingError(
                    f"schedules.{name}.{'retrain' if schedule.retrain else 'score'}",
                    f"is '{schedule.pipeline}', which is no pipeline. "
                    + suggestion(schedule.pipeline, self.pipelines),
                )
            if schedule.key and self.pipelines[schedule.pipeline].forecast:
                raise SettingError(
                    f"schedules.{name}.key",
                    "doesn't apply to a forecast, whose history holds its labels. Remove it.",
                )
        return self


def _check_inputs(pipeline: Pipeline) -> None:
    model, encode = pipeline.model, pipeline.encode
    needed, is_wide = (
        encode_plan(EncodeSettings(), model, pipeline.train, pipeline.tune),
        getattr(model, "wide", None),
    )
    if encode.crosses and not (needed.crosses or (is_wide and model.kind == "wide_deep")):
        raise SettingError(
            "encode.crosses", "has no effect but on wide_deep's wide path. Remove it."
        )
    if encode.ngrams and not needed.ngrams:
        raise SettingError(
            "encode.ngrams", "has no effect without model.wide. Set that, or remove it."
        )
    if encode.ngrams is False and is_wide and model.kind == "rnn":
        raise SettingError(
            "model.wide", "has no effect, since encode.ngrams is off. Remove one of them."
        )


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


def check_pipeline_name(name: object) -> None:
    if not (isinstance(name, str) and re.fullmatch(NAME_PATTERN, name)):
        raise FourfoldError(
            f"{name!r} is no valid name. Use a letter, then up to 63 letters, digits, _ and -."
        )
