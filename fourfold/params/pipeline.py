"""One entry under `pipelines`."""

from typing import Self

from pydantic import Field, model_validator

from ..core.errors import SettingError, listing
from .data import DataSettings
from .encode import EncodeSettings
from .evaluate import EvaluateSettings
from .export import ExportSettings
from .forecast import FORECAST_METRICS, ForecastSettings, check_use
from .model import CustomSettings, ModelSettings
from .section import Later, Section
from .split import SplitSettings
from .train import TrainSettings
from .tune import TuneSettings


class Pipeline(Section):
    """One model, from its data to its bundle. Only `data` and `model` are needed."""

    data: DataSettings
    forecast: Later[ForecastSettings | None] = None
    split: SplitSettings = Field(default_factory=SplitSettings)
    encode: EncodeSettings = Field(default_factory=EncodeSettings)
    model: ModelSettings
    """The network. Every `kind` uses every column: `ann`, `wide_deep`, `rnn`, `cnn`, or
    `custom` for your own."""
    train: TrainSettings = Field(default_factory=TrainSettings)
    tune: TuneSettings = Field(default_factory=TuneSettings)
    evaluate: EvaluateSettings = Field(default_factory=EvaluateSettings)
    export: ExportSettings = Field(default_factory=ExportSettings)

    @model_validator(mode="after")
    def _fine_tuning_has_an_encoder(self) -> Self:
        if self.train.fine_tune and not self.model.encoders:
            raise SettingError(
                "train.fine_tune",
                "has no effect, since model.pretrained names no encoder. Name one, or remove it.",
            )
        return self

    @model_validator(mode="after")
    def _own_body_can_be_used(self) -> Self:
        if isinstance(self.model, CustomSettings) and self.forecast:
            problem = "can't be custom in a forecast. Choose ann, wide_deep, rnn or cnn."
            raise SettingError("model.kind", problem)
        if "code" in self.model.stated():
            raise SettingError("model.code", "is not a setting. Name a file under `body`.")
        return self

    @model_validator(mode="after")
    def _settings_suit_a_forecast(self) -> Self:
        if not self.forecast:
            return self
        for section, settings in self:
            for name in settings.stated():
                check_use(f"{section}.{name}")
        for section, varied in self.tune.space:
            for name in varied:
                check_use(f"{section}.{name}", f"tune.space.{section}.{name}")
        if len(self.data.targets) > 1:
            raise SettingError("data.target", "names several. Forecast each in its own pipeline.")
        if self.data.task not in (None, "regression"):
            raise SettingError("data.task", "must be regression in a forecast. Remove it.")
        if not self.split.validation:
            raise SettingError("split.validation", "is 0, but a forecast's intervals need it.")
        for key, metric in {"evaluate": self.evaluate.metric, "tune": self.tune.metric}.items():
            if metric not in (None, *FORECAST_METRICS):
                choices = listing(FORECAST_METRICS)
                raise SettingError(f"{key}.metric", f"must be one of {choices} in a forecast.")
        return self
