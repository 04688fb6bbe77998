"""Giving each target the loss that `train.loss` names, so that every member learns under it."""

from dataclasses import asdict, replace

import numpy as np

from ..core.errors import SettingError
from .robust import Quantile, Robust
from .target import Target

TYPE_BY_LOSS: dict[str, type[Target]] = {"mae": Robust, "huber": Robust, "quantile": Quantile}
_OF_LABELS = ("log_loss", "focal")
_POWERS = {"poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}
_USUAL_SETTINGS = {"focal": 2.0, "quantile": 0.5}


def under_loss(
    targets: list[Target], truths: list[np.ndarray], loss: str, setting: float | None
) -> list[Target]:
    """It goes to the targets that it suits, and must suit one."""
    suited = [target.is_amount != (loss in _OF_LABELS) for target in targets]
    if not any(suited):
        others = "mse, mae, huber, poisson, tweedie, gamma or quantile"
        raise SettingError(
            "train.loss",
            f"is {loss}, which doesn't suit a target that is {targets[0].title}. Choose "
            f"{others if loss in _OF_LABELS else ' or '.join(_OF_LABELS)}, or set data.task.",
        )
    return [
        _with_loss(target, truth, loss, setting or _USUAL_SETTINGS.get(loss)) if suits else target
        for target, truth, suits in zip(targets, truths, suited, strict=True)
    ]


def _with_loss(target: Target, truth: np.ndarray, loss: str, setting: float | None) -> Target:
    if loss not in _POWERS:
        stated = asdict(target) | {"loss": loss, "loss_setting": setting}
        return TYPE_BY_LOSS.get(loss, type(target))(**stated)
    if (least := np.nanmin(truth)) < 0 or (loss == "gamma" and least == 0):
        needed, other = ("above 0", "tweedie") if least == 0 else ("of 0 or more", "mse or huber")
        raise SettingError(
            "train.loss",
            f"is {loss}, which needs values {needed}, but {target.name!r} goes down to "
            f"{least:g}. Choose {other}.",
        )
    return replace(target, loss=loss, power=setting or _POWERS[loss])
