"""One entry under `pipelines`."""

from typing import Self

from pydantic import Field, model_validator

from ..core.errors import SettingError
from .data import DataSettings
from .encode import EncodeSettings
from .evaluate import EvaluateSettings
from .export import ExportSettings
from .model import ModelSettings
from .section import Section
from .split import SplitSettings
from .train import TrainSettings
from .tune import TuneSettings


class Pipeline(Section):
    """One model, from its data to its bundle. Only `data` and `model` are needed."""

    data: DataSettings
    split: SplitSettings = Field(default_factory=SplitSettings)
    encode: EncodeSettings = Field(default_factory=EncodeSettings)
    model: ModelSettings
    """The network. Every `kind` uses every column: `ann`, `wide_deep`, `rnn` or `cnn`."""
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
