"""Keras's recurrent layers, with all that doesn't depend on the last step moved out of the loop.

Only the product with the recurrent kernel and the gates run step by step, in XLA. The kernel's
gradient is one matrix product over all steps. Tensors here have time first.
"""

from collections.abc import Callable
from functools import cache

import keras
import tensorflow as tf

from .family import Tensor

States = tuple[Tensor, ...]
Activation = Callable[[Tensor], Tensor]
# From the projected input, the projected last state and the states, to the next states.
Gates = Callable[[Tensor, Tensor, States, Activation], States]


def _simple(x: Tensor, recurrent: Tensor, states: States, activation: Activation) -> States:
    return (activation(x + recurrent),)


def _gru(x: Tensor, recurrent: Tensor, states: States, activation: Activation) -> States:
    (x_update, x_reset, x_new), (update, reset, new) = tf.split(x, 3, 1), tf.split(recurrent, 3, 1)
    keep = tf.sigmoid(x_update + update)
    proposal = activation(x_new + tf.sigmoid(x_reset + reset) * new)
    return (keep * states[0] + (1 - keep) * proposal,)


def _lstm(x: Tensor, recurrent: Tensor, states: States, activation: Activation) -> States:
    write, keep, new, read = tf.split(x + recurrent, 4, 1)
    memory = tf.sigmoid(keep) * states[1] + tf.sigmoid(write) * activation(new)
    return tf.sigmoid(read) * activation(memory), memory


_GATES: dict[type, Gates] = {
    keras.layers.SimpleRNN: _simple,
    keras.layers.GRU: _gru,
    keras.layers.LSTM: _lstm,
}


@cache
def _loops(gates: Gates, activation: Activation, sequences: bool) -> tuple[Callable, Callable]:
    """The compiled passes forward and back in time, shared by all layers of one kind."""
    state_count = 2 if gates is _lstm else 1
    # Where the gates only see the sum of the two projections, both have the same gradient.
    gradient_count = 2 if gates is _gru else 1

    def advance(x: Tensor, recurrent: Tensor, states: States, is_word: Tensor) -> States:
        following = gates(x, recurrent, states, activation)
        return tuple(tf.where(is_word, *pair) for pair in zip(following, states, strict=True))

    def tapes(count: int, x: Tensor) -> list[tf.TensorArray]:
        return [tf.TensorArray(tf.float32, tf.shape(x)[0]) for _ in range(count)]

    def written(arrays: list[tf.TensorArray], time: Tensor, values: States) -> list[tf.TensorArray]:
        return [array.write(time, value) for array, value in zip(arrays, values, strict=True)]

    def forward(x: Tensor, is_word: Tensor, kernel: Tensor, bias: Tensor) -> tuple:
        def step(time: Tensor, states: States, kept: list) -> tuple:
            recurrent = states[0] @ kernel + bias
            kept = written(kept, time, (recurrent, *states))
            return time + 1, advance(x[time], recurrent, states, is_word[time]), kept

        start = (tf.zeros((x.shape[1], kernel.shape[0])),) * state_count
        _, last, kept = tf.while_loop(
            lambda time, *_: time < tf.shape(x)[0], step, (0, start, tapes(1 + state_count, x))
        )
        recurrents, *befores = (array.stack() for array in kept)
        output = tf.concat([befores[0][1:], last[0][None]], 0) if sequences else last[0]
        return output, recurrents, befores

    def backward(
        x: Tensor, is_word: Tensor, kernel: Tensor, recurrents: Tensor, befores: list, given: Tensor
    ) -> list[Tensor]:
        transposed = tf.transpose(kernel)

        def step(time: Tensor, upstream: States, kept: list) -> tuple:
            if sequences:
                upstream = (upstream[0] + given[time], *upstream[1:])
            sources = (x[time], recurrents[time], tuple(before[time] for before in befores))
            with tf.GradientTape() as tape:
                tape.watch(sources)
                states = advance(*sources, is_word[time])
            found: Tensor = tape.gradient([*states], [*sources], [*upstream])
            to_x, to_recurrent, to_states = found
            upstream = (to_states[0] + to_recurrent @ transposed, *to_states[1:])
            return time - 1, upstream, written(kept, time, (to_x, to_recurrent)[:gradient_count])

        nothing = tf.zeros((x.shape[1], kernel.shape[0]))
        end = (nothing if sequences else given, *[nothing] * (state_count - 1))
        _, _, kept = tf.while_loop(
            lambda time, *_: time >= 0, step, (tf.shape(x)[0] - 1, end, tapes(gradient_count, x))
        )
        return [array.stack() for array in kept]

    return tuple(  # pyright: ignore[reportReturnType]
        tf.function(loop, jit_compile=True, autograph=False) for loop in (forward, backward)
    )


def run_layer(layer: keras.Layer, table: Tensor, places: Tensor, is_word: Tensor) -> Tensor:
    """What `layer` gives for the sequence `table[places]`, skipping the padding.

    Shapes: `table` (distinct inputs, width), `places` (time, rows), `is_word` (time, rows, 1).
    A word that occurs many times in a batch is projected once.
    """
    if isinstance(layer, keras.layers.Bidirectional):
        onward = run_layer(layer.forward_layer, table, places, is_word)
        back = run_layer(layer.backward_layer, table, places[::-1], is_word[::-1])
        return tf.concat([onward, back[::-1] if layer.return_sequences else back], -1)

    cell = layer.cell
    forward, backward = _loops(_GATES[type(layer)], cell.activation, layer.return_sequences)
    biases = tf.unstack(tf.reshape(cell.bias, (-1, cell.kernel.shape[1])))
    has_recurrent_bias = len(biases) == 2

    @tf.custom_gradient
    def recur(projected: Tensor, kernel: Tensor, bias: Tensor) -> tuple[Tensor, Callable]:
        x = tf.gather(projected, places)
        output, recurrents, befores = forward(x, is_word, kernel, bias)

        def gradients(given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            each_step = backward(x, is_word, kernel, recurrents, befores, given)
            to_recurrent = tf.reshape(each_step[-1], (-1, kernel.shape[1]))
            states = tf.reshape(befores[0], (-1, kernel.shape[0]))
            return (
                tf.math.unsorted_segment_sum(each_step[0], places, tf.shape(projected)[0]),
                tf.matmul(states, to_recurrent, transpose_a=True),
                tf.reduce_sum(to_recurrent, 0) if has_recurrent_bias else tf.zeros_like(bias),
            )

        return output, gradients

    return recur(
        tf.nn.bias_add(tf.matmul(table, cell.kernel), biases[0]),
        tf.convert_to_tensor(cell.recurrent_kernel),
        biases[1] if has_recurrent_bias else tf.zeros_like(biases[0]),
    )
