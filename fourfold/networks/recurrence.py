"""Keras's recurrent layers, with all that doesn't depend on the last step moved out of the loop.

Only the product with the recurrent kernel and the gates run step by step, in XLA. They run in
blocks of steps, so one compilation serves texts of any length. Tensors here have time first.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import keras
import tensorflow as tf

from .family import Tensor

_BLOCK = 64
# A step's product is too small to share between cores, so each half of a batch takes a core.
_LANES = 2

States = tuple[Tensor, ...]
Activation = Callable[[Tensor], Tensor]


class _Gates(NamedTuple):
    """A step is `sums` and then `following`. The backward pass starts from the sums."""

    following: Callable[[States, States, Activation], States]
    state_count: int = 1
    has_recurrent_bias: bool = False

    @property
    def sum_count(self) -> int:
        return 2 if self.has_recurrent_bias else 1

    def sums(self, x: Tensor, recurrent: Tensor, bias: Tensor) -> States:
        """Of the projected input and last state. Gates with a recurrent bias see them apart."""
        return (x, recurrent + bias) if self.has_recurrent_bias else (x + recurrent,)


def _simple(sums: States, states: States, activation: Activation) -> States:
    return (activation(sums[0]),)


def _gru(sums: States, states: States, activation: Activation) -> States:
    (x_update, x_reset, x_new), (update, reset, new) = (tf.split(each, 3, 1) for each in sums)
    keep = tf.sigmoid(x_update + update)
    proposal = activation(x_new + tf.sigmoid(x_reset + reset) * new)
    return (keep * states[0] + (1 - keep) * proposal,)


def _lstm(sums: States, states: States, activation: Activation) -> States:
    write, keep, new, read = tf.split(sums[0], 4, 1)
    memory = tf.sigmoid(keep) * states[1] + tf.sigmoid(write) * activation(new)
    return tf.sigmoid(read) * activation(memory), memory


_GATES = {
    keras.layers.SimpleRNN: _Gates(_simple),
    keras.layers.GRU: _Gates(_gru, has_recurrent_bias=True),
    keras.layers.LSTM: _Gates(_lstm, state_count=2),
}


class _Recurrence:
    """The passes forward and back in time, shared by all layers of one kind."""

    def __init__(self, gates: _Gates, activation: Activation, sequences: bool) -> None:
        self._gates, self._activation, self._sequences = gates, activation, sequences
        self._forward, self._backward = (
            tf.function(block, jit_compile=True, autograph=False)
            for block in (self._block_forward, self._block_backward)
        )

    def _advance(self, sums: States, states: States, is_word: Tensor) -> States:
        following = self._gates.following(sums, states, self._activation)
        return tuple(tf.where(is_word, *pair) for pair in zip(following, states, strict=True))

    def _block_forward(
        self, x: Tensor, is_word: Tensor, kernel: Tensor, bias: Tensor, states: States
    ) -> tuple[States, list[Tensor], Tensor]:
        """The last states, each step's earlier states and last sum, and each step's output."""
        gates = self._gates

        # Each input is sliced a step ahead: fused with the slicing, a GRU's gates don't vectorise.
        def step(time: Tensor, x_now: Tensor, states: States, kept: list) -> tuple:
            sums = gates.sums(x_now, states[0] @ kernel, bias)
            kept = _written(kept, time, (*states, sums[-1]))
            states = self._advance(sums, states, is_word[time])
            return time + 1, x[(time + 1) % _BLOCK], states, kept

        count = _steps_with_words(is_word)
        start = (0, x[0], states, _arrays(1 + gates.state_count, _BLOCK))
        _, _, last, kept = tf.while_loop(lambda time, *_: time < count, step, start)
        kept = [array.stack() for array in kept]
        if not self._sequences:
            return last, kept, last[0]
        is_past_the_end = tf.range(1, _BLOCK + 1)[:, None, None] >= count
        return last, kept, tf.where(is_past_the_end, last[0], tf.roll(kept[0], -1, 0))

    def _block_backward(
        self, is_word: Tensor, transposed: Tensor, kept: list, given: Tensor, upstream: States
    ) -> tuple[list[Tensor], States]:
        """The gradients of each step's sums, and of the states before the block."""
        count = self._gates.state_count

        def step(time: Tensor, upstream: States, found: list) -> tuple:
            if self._sequences:
                upstream = (upstream[0] + given[time], *upstream[1:])
            sources = tuple(each[time] for each in kept)
            with tf.GradientTape() as tape:
                tape.watch(sources)
                states = self._advance(sources[count:], sources[:count], is_word[time])
            gradients: Tensor = tape.gradient([*states], [*sources], [*upstream])
            upstream = (gradients[0] + gradients[-1] @ transposed, *gradients[1:count])
            return time - 1, upstream, _written(found, time, gradients[count:])

        end = (_steps_with_words(is_word) - 1, upstream, _arrays(self._gates.sum_count, _BLOCK))
        _, upstream, found = tf.while_loop(lambda time, *_: time >= 0, step, end)
        return [array.stack() for array in found], upstream

    def run(
        self, weights: list[Tensor], places: Tensor, is_word: Tensor
    ) -> tuple[Tensor, Callable]:
        """The output for some rows, and the function that gives the weights' gradients."""
        projected, kernel, bias = weights
        length, rows, units = tf.shape(places)[0], places.shape[1], kernel.shape[0]
        places, is_word = _in_blocks(places), _in_blocks(is_word)
        gates = self._gates
        blocks, zeros = tf.shape(places)[0], (tf.zeros((rows, units)),) * gates.state_count

        def onward(block: Tensor, states: States, arrays: list) -> tuple:
            x = tf.gather(projected, places[block])
            states, (*befores, total), output = self._forward(
                x, is_word[block], kernel, bias, states
            )
            kept = (*befores, x, total) if gates.has_recurrent_bias else (*befores, total)
            return block + 1, states, _written(arrays, block, (*kept, output))

        start = (0, zeros, _arrays(gates.state_count + gates.sum_count + 1, blocks))
        _, last, (*kept, outputs) = tf.while_loop(lambda at, *_: at < blocks, onward, start)

        def gradients(given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            each_block = _in_blocks(given) if self._sequences else None
            transposed = tf.transpose(kernel)

            def back(block: Tensor, to_x: tf.TensorArray, carried: tuple) -> tuple:
                upstream, to_kernel, to_bias = carried
                needed = [array.read(block) for array in kept]
                to_outputs = None if each_block is None else each_block[block]
                each_step, upstream = self._backward(
                    is_word[block], transposed, needed, to_outputs, upstream
                )
                # Outside XLA, this large product runs on oneDNN.
                to_recurrent = tf.reshape(each_step[-1], (-1, kernel.shape[1]))
                states = tf.reshape(needed[0], (-1, units))
                to_kernel += tf.matmul(states, to_recurrent, transpose_a=True)
                if gates.has_recurrent_bias:
                    to_bias += tf.reduce_sum(to_recurrent, 0)
                return block - 1, to_x.write(block, each_step[0]), (upstream, to_kernel, to_bias)

            upstream = zeros if self._sequences else (given, *zeros[1:])
            carried = (upstream, tf.zeros_like(kernel), tf.zeros_like(bias))
            end = (blocks - 1, *_arrays(1, blocks), carried)
            _, to_x, carried = tf.while_loop(lambda block, *_: block >= 0, back, end)
            to_projected = tf.scatter_nd(places[..., None], to_x.stack(), tf.shape(projected))
            return to_projected, *carried[1:]

        if self._sequences:
            return tf.reshape(outputs.stack(), (-1, rows, units))[:length], gradients
        return last[0], gradients


_recurrence = cache(_Recurrence)


def _arrays(count: int, size: Tensor) -> list[tf.TensorArray]:
    return [tf.TensorArray(tf.float32, size) for _ in range(count)]


def _written(arrays: list[tf.TensorArray], place: Tensor, values: States) -> list[tf.TensorArray]:
    return [array.write(place, value) for array, value in zip(arrays, values, strict=True)]


def _in_blocks(steps: Tensor) -> Tensor:
    """(time, ...) to (blocks, steps of a block, ...), filled up with zeros."""
    missing: Tensor = tf.math.floormod(-tf.shape(steps)[0], _BLOCK)
    filling = [(0, missing)] + [(0, 0)] * (len(steps.shape) - 1)
    return tf.reshape(tf.pad(steps, filling), (-1, _BLOCK, *steps.shape[1:]))


def _steps_with_words(is_word: Tensor) -> Tensor:
    """How many of a block's steps it takes to reach its last word."""
    return tf.reduce_max(tf.where(tf.reduce_any(is_word, (1, 2)), tf.range(1, _BLOCK + 1), 0))


def run_layer(layer: keras.Layer, table: Tensor, places: Tensor, is_word: Tensor) -> Tensor:
    """What `layer` gives for the sequence `table[places]`. Outputs at the padding mean nothing.

    Shapes: `table` (distinct inputs, width), `places` (time, rows), `is_word` (time, rows, 1).
    A word that occurs many times in a batch is projected once.
    """
    if isinstance(layer, keras.layers.Bidirectional):
        onward = run_layer(layer.forward_layer, table, places, is_word)
        back = run_layer(layer.backward_layer, table, places[::-1], is_word[::-1])
        return tf.concat([onward, back[::-1] if layer.return_sequences else back], -1)

    cell, rows = layer.cell, places.shape[1]
    recurrence = _recurrence(_GATES[type(layer)], cell.activation, layer.return_sequences)
    lanes = 1 if rows % _LANES or tf.config.list_logical_devices("GPU") else _LANES

    @tf.custom_gradient
    def recur(*weights: Tensor) -> tuple[Tensor, Callable]:
        constants = [tf.stop_gradient(each) for each in weights]
        halves = zip(tf.split(places, lanes, 1), tf.split(is_word, lanes, 1), strict=True)
        outputs, passes = zip(*(recurrence.run(constants, *half) for half in halves), strict=True)

        def gradients(given: Tensor) -> list[Tensor]:
            shares = zip(passes, tf.split(given, lanes, -2), strict=True)
            found = [backward(share) for backward, share in shares]
            return [tf.add_n(parts) for parts in zip(*found, strict=True)]

        return tf.concat(outputs, -2), gradients

    biases = tf.unstack(tf.reshape(cell.bias, (-1, cell.kernel.shape[1])))
    return recur(
        tf.nn.bias_add(tf.matmul(table, cell.kernel), biases[0]),
        tf.convert_to_tensor(cell.recurrent_kernel),
        biases[1] if len(biases) == 2 else tf.zeros_like(biases[0]),
    )
