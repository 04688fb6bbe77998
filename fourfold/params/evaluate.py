"""The `evaluate` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .section import Auto, Section, for_target

Metric = Literal[
    "accuracy",
    "balanced_accuracy",
    "roc_auc",
    "average_precision",
    "f1",
    "micro_f1",
    "macro_f1",
    "log_loss",
    "mse",
    "rmse",
    "mae",
    "r2",
    "pinball",
    "mase",
    "smape",
]
Price = Annotated[float, Field(gt=0)] | Annotated[str, Field(min_length=1)]


class Costs(Section):
    """What each kind of mistake costs, in any one unit: a number, or a column of numbers."""

    false_positive: Price = 1.0
    """The cost of a false alarm."""
    false_negative: Price = 1.0
    """The cost of missing a row of the positive class."""


class EvaluateSettings(Section):
    """How probabilities become decisions, and how the model is judged. Nothing here retrains."""

    optimize: Auto[
        Literal["accuracy", "balanced_accuracy", "f1", "cost", "micro_f1", "macro_f1"]
    ] = None
    """What the decision threshold is chosen for, on held-out rows. By default accuracy, or
    `cost` when `costs` are given, or `micro_f1` for tags. With `train.class_weights` the network's
    own choice stands."""
    costs: Costs | None = None
    """The price of each mistake, for two classes: `{false_positive: 1, false_negative: 5}`."""
    threshold: Auto[Annotated[float, Field(gt=0, lt=1)]] = None
    """Predict the positive class, or a tag, above this probability, instead of choosing one."""
    calibrate: bool = True
    """Correct the probabilities, where held-out rows show clearly that they are off."""
    coverage: Annotated[float, Field(ge=0.5, lt=1)] = 0.9
    """The share of true values that a regression's prediction intervals should hold."""
    metric: Auto[Literal[Metric, "cost"] | dict[str, Literal[Metric, "cost"]]] = None
    """What the verdict and the release gate go by: one word, or a mapping by target. By default
    what `optimize` names, or else `roc_auc` for two classes, `accuracy` for more, `micro_f1` for
    tags, `rmse` for numbers and `mase` for forecasts."""

    @property
    def goal(self) -> str | None:
        return self.optimize or ("cost" if self.costs else None)

    @property
    def prices(self) -> tuple[float, float]:
        """1 stands for a column, whose prices come with the rows."""
        first, second = (
            1.0 if isinstance(each, str) else each for _, each in self.costs or Costs()
        )
        return first, second

    def metric_of(self, target: str) -> str | None:
        return for_target(self.metric, target)

    @model_validator(mode="after")
    def _cost_has_prices(self) -> Self:
        metrics = self.metric.values() if isinstance(self.metric, dict) else [self.metric]
        if self.costs is None and "cost" in (self.optimize, *metrics):
            raise ValueError(
                "goes by cost but gives no prices. "
                "Add `costs: {false_positive: 1, false_negative: 5}`."
            )
        return self
