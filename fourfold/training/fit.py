"""One network learning from one set of rows: its history, its best weights and its answers."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import SettingError, suggestion
from ..examples import Examples, take
from ..networks.family import Part, body_of
from ..networks.network import Network
from .batches import NO_ROW, in_batches, text_lengths, trim_padding
from .replica import Replica
from .steps import Steps
from .stopping import Progress, Standing

_TABLE_ROWS_AT_ONCE = 4096
_PIXELS_AT_ONCE = 100_000
_TEXTS_AT_ONCE = 256
_MEASURED_ROWS = (128, 1024)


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
            training, epoch = self.network.training, len(self.progress.history)
            rate = training.learning_rate or 0
            clipping = "" if training.clip_norm else ", or set train.clip_norm to 1"
            raise SettingError(
                "train.learning_rate",
                f"is {rate:g}, and the loss stopped being finite in epoch {epoch}, so there is no "
                f"model. Try {rate / 10:g}{clipping}.",
            )

    def end_epoch(self, loss: float, score: float, rows: float, rate: float) -> None:
        """`loss` and `score` are sums over the `rows` whose steps didn't overflow."""
        progress, training = self.progress, self.network.training
        name = "mae" if self.network.layout.task == "regression" else "accuracy"
        epoch, counted = len(progress.history) + 1, rows or math.nan
        entry = {"epoch": epoch, "loss": loss / counted, name: score / counted}
        self._measure_statistics()
        standing = None
        if (held_out := self.validation) is not None:
            task = self.network.layout.task
            standing = Standing.of(task, self.logits(held_out), held_out.targets)
            entry["val_loss"], entry[f"val_{name}"] = standing.loss, standing.shown
        progress.history.append(entry | {"learning_rate": rate})
        if rows < len(self.train) / 2 or (standing and standing.overflowed > 1 / 2):
            progress.diverged = True
        elif not training.patience or standing is None:
            progress.best_epoch = epoch
        elif progress.keeps(standing):
            self.best_weights = self.replica.snapshot(with_optimizer=False)
        elif epoch - progress.best_epoch >= training.patience:
            progress.stopped_early = True

    def _measure_statistics(self) -> None:
        """Set batch normalisation's statistics to those of the weights that will answer.

        Its running means trail the weights by dozens of steps, which is all of a short run.
        """
        layers = [each for each in self._body.layers if hasattr(each, "moving_variance")]
        if not layers:
            return
        count, size = len(self.train), self.network.training.batch_size or 1
        wanted = int(np.clip(count // 8, *_MEASURED_ROWS))
        sample = np.arange(0, count, max(1, count // wanted))
        places = {id(weight): place for place, weight in enumerate(self._body.fixed_weights)}
        trainable, fixed = self.replica.tensors(training=False)
        # From zero, one step leaves a known share of the batch's own statistics.
        blank = trainable, [each * 0 for each in fixed]
        found = [
            self.steps.statistics(blank, self.batch_inputs(self.train, rows))
            for rows in np.array_split(sample, math.ceil(len(sample) / size))
        ]
        for layer in layers:
            mean, variance = places[id(layer.moving_mean)], places[id(layer.moving_variance)]
            means, variances = (
                np.array([each[place] for each in found]) / (1 - layer.momentum)
                for place in (mean, variance)
            )
            self.replica.fixed[mean].assign(means.mean(0))
            self.replica.fixed[variance].assign(variances.mean(0) + means.var(0))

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
