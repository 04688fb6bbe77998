"""The `tune` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from .evaluate import Metric
from .section import Auto, Section


class Range(Section):
    """Any number from `low` to `high`. Whole numbers if both ends are."""

    low: int | float
    """The smallest value."""
    high: int | float
    """The largest value."""
    log: bool = False
    """Draw on a logarithmic scale, as suits a learning rate."""
    step: Annotated[int | float, Field(gt=0)] | None = None
    """The gap between values. A grid needs it for fractions."""

    @model_validator(mode="after")
    def _is_drawable(self) -> Self:
        if self.low > self.high:
            raise ValueError("has low above high. Swap them.")
        if self.log and (self.low <= 0 or self.step is not None):
            raise ValueError("is logarithmic, so it needs a low above 0 and no step.")
        return self


Choices = Annotated[list[Any], Field(min_length=1)] | Range


class Space(Section):
    """The settings to vary, each with a list of values or a range."""

    model: dict[str, Choices] = Field(default_factory=dict)
    """Settings of the `model` section. Those of your own body go under `settings`."""
    train: dict[str, Choices] = Field(default_factory=dict)
    """Settings of the `train` section."""

    @field_validator("model", mode="before")
    @classmethod
    def _own_settings_vary_singly(cls, varied: Any) -> Any:
        if not (isinstance(varied, dict) and isinstance(own := varied.get("settings"), dict)):
            return varied
        others = {name: choices for name, choices in varied.items() if name != "settings"}
        return others | {f"settings.{name}": choices for name, choices in own.items()}


class TuneSettings(Section):
    """A search, cross-validated inside the training rows. `tune: auto` needs no space."""

    method: Literal["grid", "random", "bayesian", "auto"] = "grid"
    """How candidates are chosen. `auto` starts small and grows the network while that pays."""
    space: Space = Field(default_factory=Space)
    """What to vary. With nothing here there is no search, unless the method is `auto`."""
    folds: Annotated[int, Field(ge=2, le=50, strict=True)] = 3
    """The number of cross-validation folds."""
    trials: Auto[Annotated[int, Field(ge=1, le=10_000, strict=True)]] = None
    """The most candidates to try: by default a whole grid, and otherwise 20."""
    metric: Auto[Metric] = None
    """What ranks the candidates: by default `log_loss`, or `rmse` for numbers."""
    prefer: Literal["best", "simplest"] = "best"
    """`simplest` takes the smallest network within one standard error of the best."""
    prune: bool = False
    """Give up on a candidate that is far behind the others after a third of its epochs."""
    seed: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = 42
    """Seeds the folds and the choice of candidates."""

    @property
    def is_search(self) -> bool:
        return self.method == "auto" or bool(self.space.model or self.space.train)

    @model_validator(mode="before")
    @classmethod
    def _auto_is_a_method(cls, value: Any) -> Any:
        return {"method": "auto"} if value == "auto" else value
