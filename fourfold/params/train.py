"""The `train` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..core.errors import SettingError
from .section import Auto, Later, Section

Count = Annotated[int, Field(ge=1, le=1_000_000, strict=True)]
Positive = Annotated[float, Field(gt=0)]


class TrainSettings(Section):
    """How the network learns. What is left out follows `model.recipe` and the data's size."""

    optimizer: Auto[Literal["adam", "adamw", "nadam", "rmsprop", "adagrad", "sgd"]] = None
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
