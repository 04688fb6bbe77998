"""One network learning from one set of rows: its history, its best weights and its answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import SettingError, suggestion
from ..examples import Examples, take
from ..networks.family import Part, body_of
from ..networks.network import Network
from .batches import NO_ROW, in_batches, text_lengths, trim_padding
from .replica import Replica
from .steps import Steps

_TABLE_ROWS_AT_ONCE = 4096
_PIXELS_AT_ONCE = 100_000
_TEXTS_AT_ONCE = 256


@dataclass
class Progress:
    """All that a checkpoint needs besides the weights. An entry of `history` is an epoch."""

    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    stopped_early: bool = False
    diverged: bool = False


class Fit:
    def __init__(
        self,
        network: Network,
        train: Examples,
        validation: Examples | None,
        classes: Sequence[object],
    ) -> None:
        self.network = network
        self._body = body_of(network.model)
        self.train = train
        self.validation = validation if validation is not None and len(validation) else None
        self.lengths = text_lengths(train)
        labels = [str(label) for label in classes]
        self.row_weights = _row_weights(network.training.class_weights, train.targets, labels)
        self.progress = Progress()
        self.best_weights: list[np.ndarray] = []

    def attach(self, steps: Steps, replica: Replica) -> None:
        self.steps, self.replica = steps, replica
        replica.start_from(self._body)

    @property
    def is_running(self) -> bool:
        return not (self.progress.stopped_early or self.progress.diverged)

    def require_finite(self) -> None:
        if self.progress.diverged:
            rate, epoch = self.network.training.learning_rate or 0, len(self.progress.history)
            raise SettingError(
                "train.learning_rate",
                f"is {rate:g}, and the loss stopped being finite in epoch {epoch}, so there is no "
                f"model. Try {rate / 10:g}, or set train.clip_norm to 1.",
            )

    def end_epoch(self, loss: float, score: float, rate: float) -> None:
        progress, patience = self.progress, self.network.training.patience
        name = "mae" if self.network.layout.task == "regression" else "accuracy"
        entry = {"epoch": len(progress.history) + 1, "loss": loss, name: score}
        if self.validation is not None:
            entry["val_loss"], entry[f"val_{name}"] = self._validate(self.validation)
        progress.history.append(entry | {"learning_rate": rate})
        epoch = len(progress.history)
        if not all(map(math.isfinite, entry.values())):
            progress.diverged = True
        elif not patience or self.validation is None:
            progress.best_epoch = epoch
        elif (
            epoch == 1 or entry["val_loss"] < progress.history[progress.best_epoch - 1]["val_loss"]
        ):
            progress.best_epoch = epoch
            self.best_weights = self.replica.snapshot(with_optimizer=False)
        elif epoch - progress.best_epoch >= patience:
            progress.stopped_early = True

    def _validate(self, examples: Examples) -> tuple[float, float]:
        """The loss and the score of the members' joint answer, without class weights."""
        with np.errstate(all="ignore"):
            logits = self.logits(examples).astype(np.float64)
            logits = logits.reshape(len(examples), -1, logits.shape[-1])
            if self.network.layout.task == "regression":
                errors = logits.mean(1)[:, 0] - examples.targets
                return float(np.square(errors).mean()), float(np.abs(errors).mean())
            if self.network.layout.task == "binary":
                logits = np.concatenate([np.zeros_like(logits), logits], -1)
            odds = np.exp(logits - logits.max(-1, keepdims=True))
            chances = (odds / odds.sum(-1, keepdims=True)).mean(1)
            right = chances[np.arange(len(examples)), examples.targets]
            hits = chances.argmax(1) == examples.targets
            return float(-np.log(np.maximum(right, 1e-30)).mean()), float(hits.mean())

    def logits(self, examples: Examples) -> np.ndarray:
        lengths, image = text_lengths(examples), self.network.layout.image
        order = np.arange(len(examples)) if lengths is None else np.argsort(lengths, kind="stable")
        at_once = max(1, _PIXELS_AT_ONCE // (image[0] * image[1])) if image else _TABLE_ROWS_AT_ONCE
        weights, parts = self.replica.tensors(training=False), []
        for rows in in_batches(order, self.steps.fixed_rows or at_once):
            inputs = self.batch_inputs(examples, rows)
            parts.append(self.steps.logits(weights, inputs).numpy())
        return np.concatenate(parts)[np.argsort(order)]

    def batch_inputs(self, examples: Examples, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The inputs of a batch that runs by itself."""
        if self.steps.fixed_rows:
            rows = np.where(rows == NO_ROW, rows[0], rows)
            return {"tokens": trim_padding(take(examples.inputs["tokens"], rows))}
        real = rows[rows != NO_ROW]
        return {name: take(examples.inputs[name], real) for name in self.steps.body.inputs}

    def finish(self, scored: Examples | None = None) -> np.ndarray | None:
        """Put the best weights into the Keras model, and give its outputs for `scored`.

        Training can go on afterwards.
        """
        model, finish = self.network.model, self.network.family.finish
        latest = self.replica.snapshot(with_optimizer=False)
        self.replica.restore(self.best_weights)
        self.replica.copy_to(self._body)
        if finish is not None:
            rows = self.validation
            held_out = None if rows is None else (rows, self.logits(rows))
            finish(model, self.network.layout, self.train, held_out)
        outputs = None if scored is None else self._outputs(scored)
        self.replica.restore(latest)
        return outputs

    def _outputs(self, examples: Examples) -> np.ndarray:
        model, logits = self.network.model, self.logits(examples)
        tail = Part(model, {"logits": model.get_layer("logits").output}, model.output)
        others = [name for name in tail.inputs if name != "logits"]
        parts = []
        at_once = _TEXTS_AT_ONCE if others else len(examples)
        for rows in np.array_split(np.arange(len(examples)), math.ceil(len(examples) / at_once)):
            inputs = {name: take(examples.inputs[name], rows) for name in others}
            parts.append(tail(inputs | {"logits": logits[rows]}).numpy())
        return np.concatenate(parts)


def _row_weights(
    setting: str | dict[str, float], targets: np.ndarray, classes: list[str]
) -> np.ndarray:
    if setting == "none":
        return np.ones(len(targets), np.float32)
    if isinstance(setting, str):
        counts = np.bincount(targets)
        return (len(targets) / (np.count_nonzero(counts) * counts[targets])).astype(np.float32)
    places = {label.casefold(): place for place, label in enumerate(classes)}
    weights = np.ones(len(classes), np.float32)
    for label, weight in setting.items():
        if label.casefold() not in places:
            raise SettingError(
                "train.class_weights",
                f"names '{label}', which is not a class. {suggestion(label, classes)}",
            )
        weights[places[label.casefold()]] = weight
    return weights[targets]
