"""The compiled steps of training, for one architecture.

They hold no data and no start weights, so fits that share an architecture share them.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from ..layout import Task
from ..networks.family import Tensor, body_of
from ..networks.network import Network
from .replica import Replica

# Up to this size a step is mostly overhead, which packing and stacking save.
_SMALL_NETWORK = 50_000


class Batch(NamedTuple):
    inputs: dict[str, Tensor]
    targets: Tensor
    weights: Tensor  # each row's class weight; 0 for the rows that fill a short batch
    rate: Tensor


def can_stack(network: Network) -> bool:
    return network.layout.image is None and _is_small_and_fused(network)


def _is_small_and_fused(network: Network) -> bool:
    is_small = network.model.count_params() <= _SMALL_NETWORK
    return is_small and network.family.forward(network.model).fused


def losses_and_scores(task: Task, targets: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """Each member's loss, and its hit or absolute error, for logits (rows, members, outputs)."""
    if task == "multiclass":
        wanted = tf.one_hot(targets, logits.shape[-1])[:, None]
        chosen = tf.reduce_sum(logits * wanted, -1)
        losses = tf.reduce_logsumexp(logits, -1) - chosen
        return losses, tf.cast(chosen >= tf.reduce_max(logits, -1), tf.float32)
    logits, wanted = logits[..., 0], tf.cast(targets, tf.float32)[:, None]
    if task == "binary":
        losses = tf.nn.softplus(logits) - logits * wanted
        return losses, tf.cast((logits > 0) == (wanted > 0.5), tf.float32)
    return tf.square(logits - wanted), tf.abs(logits - wanted)


def _compiled(function: Callable, **options: Any) -> Any:
    return tf.function(function, autograph=False, **options)


def _for_many_calls(function: Callable, *signature: Any) -> Callable:
    """Traced at its first call. `tf.function` would match the arguments anew at every step."""
    traced = cache(lambda: _compiled(function).get_concrete_function(*signature))
    return lambda *arguments: traced()(*tf.nest.map_structure(tf.convert_to_tensor, arguments))


class Steps:
    """Trains `copies` replicas of a network in step, each on its own batches."""

    def __init__(self, network: Network, copies: int = 1) -> None:
        self.body = body = body_of(network.model)
        self._forward = network.family.forward(network.model)
        self.fused = self._forward.fused
        self._task: Task = network.layout.task
        packed = _is_small_and_fused(network)
        self.replicas = [Replica(self.body, network.training, packed=packed) for _ in range(copies)]
        self._seed_states = [
            layer.seed_generator.state
            for layer in self.body.layers
            if isinstance(layer, keras.layers.Dropout)
        ]

        # The recurrence is compiled for a fixed number of rows, so short batches are filled up.
        self.fixed_rows = network.training.batch_size if "tokens" in body.inputs else None
        inputs = {
            name: tf.TensorSpec((self.fixed_rows, *tensor.shape[1:]), tensor.dtype)
            for name, tensor in body.inputs.items()
        }
        targets = tf.TensorSpec(
            [self.fixed_rows], tf.float32 if self._task == "regression" else tf.int32
        )
        batch = Batch(inputs, targets, tf.TensorSpec([self.fixed_rows]), tf.TensorSpec([]))
        weights = tf.nest.map_structure(tf.TensorSpec.from_tensor, self.replicas[0].tensors())
        self.logits = _for_many_calls(self._logits, weights, inputs)
        self.statistics = _for_many_calls(self._statistics, weights, inputs)
        self.train_batch = _for_many_calls(self._train_batch, batch, tf.TensorSpec([], tf.int32))
        self.train_batches = _compiled(self._train_batches, jit_compile=True)

    def _run(
        self, weights: tuple[list, list], inputs: dict[str, Tensor], salt: Tensor = None
    ) -> tuple[Tensor, list[Tensor]]:
        """The logits and the new batch statistics. A `salt` means training, and seeds dropout."""
        trainable, fixed = weights
        mapping = [
            *zip(self.body.trainable_weights, self.replicas[0].unpack(trainable), strict=True),
            *zip(self.body.fixed_weights, fixed, strict=True),
        ]
        if salt is not None:
            mapping += [
                (state, tf.cast(tf.stack([salt, layer]), state.dtype))
                for layer, state in enumerate(self._seed_states)
            ]
        with keras.StatelessScope(mapping) as scope:
            logits = self._forward.call(inputs, salt is not None)
        return logits, [scope.get_current_value(w) for w in self.body.fixed_weights]

    def _logits(self, weights: tuple[list, list], inputs: dict[str, Tensor]) -> Tensor:
        return self._run(weights, inputs)[0]

    def _statistics(self, weights: tuple[list, list], inputs: dict[str, Tensor]) -> list[Tensor]:
        return self._run(weights, inputs, tf.constant(0))[1]

    def _gradients(self, weights: tuple[list, list], batch: Batch, salt: Tensor) -> tuple:
        """The gradients, the new batch statistics, and the sums of losses, scores and rows."""
        is_row = tf.sign(batch.weights)
        with tf.GradientTape() as tape:
            tape.watch(weights[0])
            logits, fixed = self._run(weights, batch.inputs, salt)
            members = logits if len(logits.shape) == 3 else logits[:, None]
            losses, scores = losses_and_scores(self._task, batch.targets, members)
            total = tf.reduce_sum(tf.reduce_mean(losses, 1) * batch.weights)
            loss = total / tf.maximum(tf.reduce_sum(is_row), 1)
        gradients = [tf.convert_to_tensor(part) for part in tape.gradient(loss, weights[0])]
        score = tf.reduce_sum(tf.reduce_mean(scores, 1) * is_row)
        return gradients, fixed, tf.stack([total, score, tf.reduce_sum(is_row)])

    def _train_batch(self, batch: Batch, salt: Tensor) -> Tensor:
        (replica,) = self.replicas
        gradients, fixed, sums = self._gradients(replica.tensors(), batch, salt)
        is_sound = _compiled(replica.update, jit_compile=True)(gradients, fixed, batch.rate)
        return _counted(sums, is_sound)

    def _train_stack(self, batch: Batch, salt: Tensor) -> Tensor:
        """One step of every replica. The batch has a leading axis for them."""
        if len(self.replicas) == 1:
            return self._train_batch(_entry(batch, 0), salt)[None]
        stacked = tf.nest.map_structure(
            lambda *copies: tf.stack(copies), *[replica.tensors() for replica in self.replicas]
        )
        gradients, fixed, sums = tf.vectorized_map(
            lambda each: self._gradients(each[0], each[1], salt), (stacked, batch), warn=False
        )
        counted = []
        for copy, replica in enumerate(self.replicas):
            # A replica with fewer rows than the others sits out the last steps.
            has_rows = batch.weights[copy, 0] > 0
            sound = replica.update(*_entry((gradients, fixed, batch.rate), copy), only_if=has_rows)
            counted.append(_counted(sums[copy], sound))
        return tf.stack(counted)

    def _train_batches(self, batches: Batch, count: Tensor, salt: Tensor) -> Tensor:
        """The first `count` steps of (steps, replicas, rows, ...) batches, in one loop."""

        def step(index: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
            return index + 1, sums + self._train_stack(_entry(batches, index), salt + index)

        start = (0, tf.zeros((len(self.replicas), 3)))
        return tf.while_loop(lambda index, _: index < count, step, start)[1]


def _counted(sums: Tensor, is_sound: Tensor) -> Tensor:
    """The rows of a step that overflowed count for nothing."""
    return tf.where(is_sound & tf.math.is_finite(sums[0]), sums, 0.0)


def _entry(structure: Any, index: Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tensor[index], structure)
