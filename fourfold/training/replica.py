"""One set of a network's weights, with the Keras optimizer that updates them."""

import math
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ..networks.family import Tensor
from ..params.train import TrainSettings

# Step t of T counts in the mean of the weights as (t / T) ** (_RECENCY - 1).
_RECENCY = 8
_PLAIN = "plain"  # the name of a variable that Muon leaves to AdamW
_SMALLEST_MATRIX_SIDE = 16
_OPTIMIZERS = {
    "adam": keras.optimizers.Adam,
    "adamw": keras.optimizers.AdamW,
    "nadam": keras.optimizers.Nadam,
    "rmsprop": keras.optimizers.RMSprop,
    "adagrad": keras.optimizers.Adagrad,
    "sgd": keras.optimizers.SGD,
    # A short memory suits runs of a few epochs. Three rounds orthogonalise well enough.
    "muon": partial(keras.optimizers.Muon, momentum=0.8, ns_steps=3, exclude_layers=[_PLAIN]),
}


def make_optimizer(training: TrainSettings) -> keras.Optimizer:
    options: dict[str, Any] = {"learning_rate": training.learning_rate}
    if training.weight_decay or training.optimizer == "adamw":
        options["weight_decay"] = training.weight_decay
    if training.optimizer == "muon":
        options |= dict.fromkeys(["weight_decay", "adam_weight_decay"], training.weight_decay)
    if training.momentum:
        options["momentum"] = training.momentum
    return _OPTIMIZERS[training.optimizer or ""](**options)


class Replica:
    """`packed` holds all trainable weights in one vector, so a small network's update is one op."""

    def __init__(self, body: keras.Model, training: TrainSettings, *, packed: bool) -> None:
        self._shapes = [tuple(weight.shape) for weight in body.trainable_weights]
        self._sizes = [math.prod(shape) for shape in self._shapes]
        is_muon = training.optimizer == "muon"
        self._packed, self._clip_norm = packed and not is_muon, training.clip_norm
        if self._packed:
            self.trainable = [_variable((sum(self._sizes),))]
        else:
            self.trainable = [_stand_in(weight, is_muon) for weight in body.trainable_weights]
        shapes = [variable.shape for variable in self.trainable]
        self.fixed = [_variable(weight.shape) for weight in body.non_trainable_weights]
        self.optimizer = make_optimizer(training)
        self.optimizer.build(self.trainable)
        self._means = [_variable(shape) for shape in shapes] if training.average_weights else []
        # What the model answers with leads, so that a snapshot can stop there.
        self._answering = [*(self._means or self.trainable), *self.fixed]
        unaveraged = self.trainable if self._means else []
        self._variables = [*self._answering, *unaveraged, *self.optimizer.variables]
        # Optimizers start each slot at one value, so one number brings it back.
        self._optimizer_start = [slot.numpy().flat[0] for slot in self.optimizer.variables]

    def start_from(self, body: keras.Model) -> None:
        trainable = [weight.numpy() for weight in body.trainable_weights]
        if self._packed:
            trainable = [np.concatenate([weight.ravel() for weight in trainable])]
        trainable = [
            new.reshape(old.shape) for new, old in zip(trainable, self.trainable, strict=True)
        ]
        slots = zip(self.optimizer.variables, self._optimizer_start, strict=True)
        self.restore(
            trainable
            + [weight.numpy() for weight in body.non_trainable_weights]
            + (trainable if self._means else [])
            + [np.full(slot.shape, start) for slot, start in slots]
        )

    def copy_to(self, body: keras.Model) -> None:
        trainable, fixed = self.tensors(training=False)
        targets = [*body.trainable_weights, *body.non_trainable_weights]
        for target, value in zip(targets, [*self.unpack(trainable), *fixed], strict=True):
            target.assign(value)

    def snapshot(self, *, with_optimizer: bool) -> list[np.ndarray]:
        variables = self._variables if with_optimizer else self._answering
        return [variable.value.numpy() for variable in variables]

    def restore(self, snapshot: list[np.ndarray]) -> None:
        for variable, value in zip(self._variables, snapshot, strict=False):
            variable.value.assign(value)

    def tensors(self, *, training: bool = True) -> tuple[list[Tensor], list[Tensor]]:
        trainable = self._means if self._means and not training else self.trainable
        return (
            [tf.convert_to_tensor(variable.value) for variable in trainable],
            [tf.convert_to_tensor(variable.value) for variable in self.fixed],
        )

    def unpack(self, trainable: list[Tensor]) -> list[Tensor]:
        parts = tf.split(trainable[0], self._sizes) if self._packed else trainable
        return [tf.reshape(part, shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def update(
        self, gradients: list[Tensor], fixed: list[Tensor], rate: Tensor, only_if: Tensor = None
    ) -> Tensor:
        """One optimizer step, and whether it was sound. Where `only_if` is false, nothing changes.

        A gradient whose norm overflows counts as zero. Keras's own clipping would make it NaN.
        """
        before = [] if only_if is None else [tf.identity(v.value) for v in self._variables]
        norm = tf.sqrt(tf.add_n([tf.reduce_sum(tf.square(each)) for each in gradients]))
        is_sound = tf.math.is_finite(norm)
        if self._clip_norm:
            gradients = [each * tf.minimum(self._clip_norm / norm, 1.0) for each in gradients]
        self.optimizer.learning_rate = tf.where(is_sound, rate, 0.0)
        self.optimizer.apply([tf.where(is_sound, gradient, 0.0) for gradient in gradients])
        share = _RECENCY / (tf.cast(self.optimizer.iterations, tf.float32) + _RECENCY - 1)
        for mean, weight in zip(self._means, self.trainable, strict=False):
            mean.assign(mean.value + share * (weight.value - mean.value))
        for variable, value in zip(self.fixed, fixed, strict=True):
            variable.assign(tf.where(is_sound, value, variable.value))
        if only_if is not None:
            for variable, old in zip(self._variables, before, strict=True):
                variable.assign(tf.where(only_if, variable.value, old))
        return is_sound


def _stand_in(weight: Any, is_muon: bool) -> Any:
    """Muon orthogonalises the steps of hidden layers' kernels, and takes them only as matrices."""
    if is_muon and weight.name == "kernel" and len(weight.shape) in (2, 4):
        matrix = (math.prod(weight.shape[:-1]), weight.shape[-1])
        if min(matrix) >= _SMALLEST_MATRIX_SIDE and "logits" not in weight.path:
            return _variable(matrix, "matrix")
    return _variable(weight.shape)


def _variable(shape: tuple[int, ...], name: str = _PLAIN) -> Any:
    return keras.Variable(np.zeros(shape, np.float32), name=name)
