"""The `forecast` section, and which of the other settings a forecast has a use for."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..core.errors import SettingError
from .data import FileSettings, Name, Names
from .section import Auto, Section

FORECAST_METRICS = ("mase", "smape", "rmse", "mae")
_USED = {
    "data": {"path", "target", "task", "drop", "keep", "types", "missing"}
    | {"decimal", "day_first", "latest_year", *FileSettings.model_fields},
    "split": {"test", "validation"},
    "encode": {"outliers"},
    "model": {"kind", "recipe", "blend", "layers", "units", "activation", "dropout"}
    | {"wide", "cell", "filters", "kernel_size"},
    "train": {"optimizer", "learning_rate", "momentum", "schedule", "batch_size", "epochs"}
    | {"patience", "weight_decay", "clip_norm", "average_weights", "refit", "seed"},
    "tune": {"method", "space", "folds", "trials", "metric", "prefer", "seed"},
    "evaluate": {"coverage", "metric"},
}


class ForecastSettings(Section):
    """Makes the pipeline forecast `data.target`. See [Forecasting](forecasting.md)."""

    time: Name
    """The column of dates or whole numbers."""
    horizon: Annotated[int, Field(ge=1, le=1000, strict=True)]
    """How many steps ahead to forecast."""
    series: Names = Field(default_factory=list)
    """The columns that tell one series from another, such as a store and an item."""
    known: Names = Field(default_factory=list)
    """Columns that are known ahead, such as holidays. Of the others, only the past is used."""
    gaps: Literal["unknown", "zero"] = "unknown"
    """What a step with no row means. `zero` suits sales that list only the days with a sale."""
    season: Auto[Annotated[int, Field(ge=1, le=2000, strict=True)]] = None
    """The steps after which the pattern repeats, or 1 for no season."""
    window: Auto[Annotated[int, Field(ge=2, le=5000, strict=True)]] = None
    """How many past steps a forecast reads. It is rounded up to two or more whole seasons."""

    @model_validator(mode="after")
    def _columns_have_one_role(self) -> Self:
        named = [name.casefold() for name in (self.time, *self.series, *self.known)]
        for role in ("known", "series"):
            for name in getattr(self, role):
                if named.count(name.casefold()) > 1:
                    problem = f"lists {name!r}, which is named twice here. Give it one role."
                    raise SettingError(f"forecast.{role}", problem)
        return self


def is_used(section: str, name: str) -> bool:
    return name in _USED.get(section, {name})


def check_use(key: str, where: str = "") -> None:
    """`key` is such as `train.folds`."""
    if not is_used(*key.split(".", 1)):
        raise SettingError(where or key, "has no effect on a forecast. Remove it.")
