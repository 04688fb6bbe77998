"""The compiled steps of training, for one architecture.

They hold no data and no start weights, so fits that share an architecture share them.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from ..networks.family import Tensor
from ..networks.network import Network
from .replica import Replica

# Up to this size a step is mostly overhead, which packing and stacking save.
_SMALL_NETWORK = 50_000
_SHORT_EPOCH = 600_000_000  # weights times rows, up to which a larger one is stacked too
_MOST_STACKED = 10


class Batch(NamedTuple):
    inputs: dict[str, Tensor]
    truths: list[Tensor]
    weights: Tensor  # (rows, targets); 0 where a row lacks the target, or only fills a short batch
    rate: Tensor


def stacks(networks: list[Network], rows: int) -> list[list[int]]:
    """Which train as one. A rare category can make one fold's network another shape."""
    groups = defaultdict(list)
    for place, network in enumerate(networks):
        can_stack = not network.towers and _is_small_and_fused(network, _SHORT_EPOCH // rows)
        groups[(network.architecture, place // _MOST_STACKED) if can_stack else place].append(place)
    return list(groups.values())


def _is_small_and_fused(network: Network, allowed: int = 0) -> bool:
    return network.body.count_params() <= max(_SMALL_NETWORK, allowed) and network.is_fused


def _compiled(function: Callable, **options: Any) -> Any:
    return tf.function(function, autograph=False, **options)


def _for_many_calls(function: Callable, *signature: Any) -> Callable:
    """Traced at its first call. `tf.function` would match the arguments anew at every step."""
    traced = cache(lambda: _compiled(function).get_concrete_function(*signature))
    return lambda *arguments: traced()(*tf.nest.map_structure(tf.convert_to_tensor, arguments))


class Steps:
    """Trains `copies` replicas of a network in step, each on its own batches."""

    def __init__(self, network: Network, copies: int = 1) -> None:
        self._network, self.body, self.fused = network, network.body, network.is_fused
        self.sum_count = 2 + len(network.layout.targets)
        packed = copies > 1 or _is_small_and_fused(network)
        self.replicas = [Replica(self.body, network.training, packed=packed) for _ in range(copies)]
        known = set(map(id, self.body.weights))
        self._seed_states = [each for each in self.body.variables if id(each) not in known]
        has_words = bool(network.towers and network.layout.sizes("tokens"))
        # The recurrence is compiled for a fixed number of rows, so short batches are filled up.
        self.fixed_rows = network.training.batch_size if has_words else None
        self._input_specs = inputs = {
            tensor.name: tf.TensorSpec((self.fixed_rows, *tensor.shape[1:]), tensor.dtype)
            for tensor in self.body.inputs
        }
        weights = tf.nest.map_structure(tf.TensorSpec.from_tensor, self.replicas[0].tensors())
        self.logits = _for_many_calls(self._logits, weights, inputs)
        self.statistics = _for_many_calls(self._statistics, weights, inputs)
        self._train_any_batch: Callable | None = None
        self.train_batches = _compiled(self._train_batches, jit_compile=True)

    def train_batch(self, batch: Batch, salt: Tensor) -> Tensor:
        if self._train_any_batch is None:

            def spec(array: Any) -> Any:
                return tf.TensorSpec((self.fixed_rows, *array.shape[1:]), array.dtype)

            truths, number = [spec(truth) for truth in batch.truths], tf.TensorSpec([])
            shapes = Batch(self._input_specs, truths, spec(batch.weights), number)
            self._train_any_batch = _for_many_calls(
                self._train_batch, shapes, tf.TensorSpec([], tf.int32)
            )
        return self._train_any_batch(batch, salt)

    def _run(
        self, weights: tuple[list, list], inputs: dict[str, Tensor], salt: Tensor = None
    ) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The logits, the new batch statistics, and the layers' own losses.

        A `salt` means training, and seeds the random layers.
        """
        (trainable, fixed), is_training = weights, salt is not None
        mapping = [
            *zip(self.body.trainable_weights, self.replicas[0].unpack(trainable), strict=True),
            *zip(self.body.non_trainable_weights, fixed, strict=True),
        ]
        for place, state in enumerate(self._seed_states if is_training else ()):
            mapping.append((state, tf.cast(tf.stack([salt, place]), state.dtype)))
        with keras.StatelessScope(mapping, collect_losses=is_training) as scope:
            logits = self._network.logits(inputs, is_training)
            penalties = self.body.losses if is_training else []
        fixed = [scope.get_current_value(each) for each in self.body.non_trainable_weights]
        return logits if len(logits.shape) == 3 else logits[:, None], fixed, penalties

    def _logits(self, weights: tuple[list, list], inputs: dict[str, Tensor]) -> Tensor:
        return self._run(weights, inputs)[0]

    def _statistics(self, weights: tuple[list, list], inputs: dict[str, Tensor]) -> list[Tensor]:
        return self._run(weights, inputs, tf.constant(0))[1]

    def _gradients(self, weights: tuple[list, list], batch: Batch, salt: Tensor) -> tuple:
        """The gradients, the new batch statistics, and the sums that `Fit.end_epoch` takes."""
        layout, is_known = self._network.layout, tf.sign(batch.weights)
        rows, widths = tf.reduce_sum(tf.reduce_max(is_known, 1)), [t.width for t in layout.targets]
        with tf.GradientTape() as tape:
            tape.watch(weights[0])
            logits, fixed, penalties = self._run(weights, batch.inputs, salt)
            heads = zip(layout.targets, batch.truths, tf.split(logits, widths, -1), strict=True)
            each = [target.losses(keras.ops, truth, head) for target, truth, head in heads]
            losses, scores = (tf.reduce_mean(tf.stack(x, -1), 1) for x in zip(*each, strict=True))
            total = tf.reduce_sum(losses * batch.weights) + rows * sum(
                map(tf.reduce_sum, penalties)
            )
            loss = total / tf.maximum(rows, 1)
        gradients = tape.gradient(
            loss, weights[0], unconnected_gradients=tf.UnconnectedGradients.ZERO
        )
        sums = tf.concat([[rows, total], tf.reduce_sum(scores * is_known, 0)], 0)
        return [tf.convert_to_tensor(part) for part in gradients], fixed, sums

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
            has_rows = tf.reduce_max(batch.weights[copy, 0]) > 0
            sound = replica.update(*_entry((gradients, fixed, batch.rate), copy), only_if=has_rows)
            counted.append(_counted(sums[copy], sound))
        return tf.stack(counted)

    def _train_batches(self, batches: Batch, count: Tensor, salt: Tensor) -> Tensor:
        """The first `count` steps of (steps, replicas, rows, ...) batches, in one loop."""

        def step(index: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
            return index + 1, sums + self._train_stack(_entry(batches, index), salt + index)

        start = (0, tf.zeros((len(self.replicas), self.sum_count)))
        return tf.while_loop(lambda index, _: index < count, step, start)[1]


def _counted(sums: Tensor, is_sound: Tensor) -> Tensor:
    """The rows of a step that overflowed count for nothing."""
    return tf.where(is_sound & tf.math.is_finite(sums[1]), sums, 0.0)


def _entry(structure: Any, index: Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tensor[index], structure)
