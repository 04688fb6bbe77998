"""The `train` section."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..core.errors import SettingError
from .section import Auto, Later, Section

Count = Annotated[int, Field(ge=1, le=1_000_000, strict=True)]
Positive = Annotated[float, Field(gt=0)]
LossName = Literal[
    "mse", "mae", "huber", "poisson", "tweedie", "gamma", "quantile", "log_loss", "focal"
]
# What the number in `{NAME: number}` is, and the ends that it must lie between.
_LOSS_NUMBERS = {
    "huber": ("an error above 0, in the target's units", 0, math.inf),
    "tweedie": ("a power between 1 and 2", 1, 2),
    "quantile": ("a share between 0 and 1, such as 0.9", 0, 1),
    "focal": ("an exponent above 0, such as 2", 0, math.inf),
}


class TrainSettings(Section):
    """How the network learns. What is left out follows `model.recipe` and the data's size."""

    loss: Later[Auto[LossName | dict[LossName, float]]] = None
    """What the model is fitted to make small. Some take a number, as in `{quantile: 0.9}`. See
    [Your own ideas](own-ideas.md#a-loss)."""
    optimizer: Auto[Literal["adam", "adamw", "nadam", "rmsprop", "adagrad", "sgd", "muon"]] = None
    """The Keras optimizer."""
    learning_rate: Auto[Positive] = None
    """The step size, or its peak under a schedule."""
    momentum: Auto[Annotated[float, Field(ge=0, lt=1)]] = None
    """Momentum, for `sgd` and `rmsprop`."""
    schedule: Auto[Literal["constant", "cosine", "linear", "exponential"]] = None
    """How the learning rate falls. All but `constant` start with a short warm-up."""
    batch_size: Auto[Count] = None
    """Rows in each step."""
    epochs: Auto[Count] = None
    """The most passes over the training rows."""
    patience: Auto[Annotated[int, Field(ge=0, strict=True)]] = None
    """Stop after this many epochs with no gain on the validation rows, and restore the best
    weights. 0 trains every epoch and keeps the last weights."""
    weight_decay: Auto[Annotated[float, Field(ge=0)]] = None
    """Decoupled weight decay."""
    clip_norm: Auto[Annotated[float, Field(ge=0)]] = None
    """The largest norm of all gradients together. 0 turns clipping off."""
    average_weights: Auto[bool] = None
    """Validate and keep a running mean of the weights over about the last tenth of the steps."""
    class_weights: Literal["none", "balanced"] | dict[str, Positive] = "none"
    """`balanced` weighs each class by its rarity. Or give weights by label: `{"yes": 5}`."""
    augment: Auto[list[Literal["shift", "mirror"]]] = None
    """Random changes to training images. `mirror` suits only pictures that mean the same when
    mirrored, which digits and letters don't."""
    folds: Later[Auto[Annotated[int, Field(ge=1, le=20, strict=True)]]] = None
    """How many folds of the training and validation rows every member is fitted on. With 1, the
    validation rows are the only ones held out. Left out, a blend has up to 5."""
    refit: Later[Auto[bool]] = None
    """Once the model is judged, fit it again on all rows, the test rows too. Left out, this is
    done under `split.time`."""
    fine_tune: Later[bool | None] = None
    """Train the upper layers of the `model.pretrained` encoders too."""
    seed: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = 42
    """Seeds the start weights, the order of the rows and dropout."""
    tensorboard: bool = False
    """Write TensorBoard logs under `.fourfold/NAME/tensorboard`."""

    @property
    def stated_loss(self) -> tuple[str, float | None] | None:
        if isinstance(self.loss, dict):
            return next(iter(self.loss.items()))
        return self.loss and (self.loss, None)

    @model_validator(mode="after")
    def _loss_takes_its_number(self) -> Self:
        if isinstance(self.loss, dict) and len(self.loss) != 1:
            raise SettingError("train.loss", "must name one loss, as in {quantile: 0.9}.")
        for name, number in self.loss.items() if isinstance(self.loss, dict) else ():
            if name not in _LOSS_NUMBERS:
                raise SettingError("train.loss", f"gives {name} a number. Write `loss: {name}`.")
            wanted, low, high = _LOSS_NUMBERS[name]
            if not low < number < high:
                raise SettingError(f"train.loss.{name}", f"is {number:g}, but must be {wanted}.")
        return self

    @model_validator(mode="after")
    def _fine_tuning_has_one_fold(self) -> Self:
        if self.fine_tune and self.folds not in (None, 1):
            raise SettingError(
                "train.folds",
                f"is {self.folds}, but with fine_tune the encoder learns from the training rows, "
                "so only the validation rows can be held out. Remove one of the two.",
            )
        return self

    @model_validator(mode="after")
    def _optimizer_takes_momentum(self) -> Self:
        if self.momentum and self.optimizer not in ("sgd", "rmsprop"):
            raise SettingError(
                "train.momentum", "applies only to sgd and rmsprop. Choose one, or remove it."
            )
        return self


class CoursePlan(Section):
    """The settings that decide which fits are made."""

    is_tuned: bool
    is_blended: bool
    folds: int | None
    refit: bool | None
