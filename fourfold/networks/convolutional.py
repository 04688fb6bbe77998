"""The tower for images."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from ..core.errors import SettingError
from ..data.examples import Layout
from ..params.model import CnnSettings
from .family import Defaults, Family, Seeds, Tensor, Tower
from .parts import check_stack, glorot

_SMALLEST_POOLED_SIDE = 3
_SMALL_IMAGE = 32 * 32
_MANY_IMAGES, _IMAGES_SEEN = 10_000, 350_000


def defaults(settings: CnnSettings, layout: Layout, rows: int) -> Defaults:
    if not settings.is_tuned:
        return Defaults(
            {"filters": [32], "layers": 1, "units": 128, "padding": "valid", "batch_norm": False},
            {"epochs": 10},
        )
    side = max(max(shape[:2]) for shape in layout.sizes("pixels").values())
    filters = [32, 64] if side < 16 else [32, 64, 64, 128] if side < 48 else [16, 32, 64, 64, 128]
    model = {"filters": filters, "layers": 1, "units": 128, "padding": "same"}
    model |= {"batch_norm": True, "dropout": 0.2}
    train = {"batch_size": 32, "epochs": 30, "learning_rate": 0.003, "weight_decay": 0.05}
    if rows >= _MANY_IMAGES:
        # Time binds before overfitting does, and Muon learns the most from few passes.
        model |= {"dropout": 0.0} | ({"filters": [24, 24, 48, 96]} if 16 <= side < 48 else {})
        train |= {"optimizer": "muon", "schedule": "linear", "weight_decay": 0.15}
        train |= {"batch_size": 128, "epochs": max(_IMAGES_SEEN // rows, 3)}
    return Defaults(model, train | {"augment": ["shift"]})


def tower(settings: CnnSettings, pixels: Tensor, shape: Any, seeds: Seeds) -> Tower:
    x = layers.Rescaling(1 / 255, name="scaled")(pixels)
    filters = settings.filters or []
    check_stack([x.shape[-1], *filters], settings.kernel_size**2)
    for depth, count in enumerate(filters, 1):
        _check_window(x, "kernel_size", settings.kernel_size, depth, settings.padding == "same")
        x = layers.Conv2D(
            count,
            settings.kernel_size,
            settings.stride,
            settings.padding or "valid",
            use_bias=not settings.batch_norm,
            kernel_initializer=glorot(seeds),
            name=f"convolution_{depth}",
        )(x)
        # Pooling first leaves the next layers a quarter of the work. For a rising activation,
        # such as ReLU, the order makes no difference to the result.
        if settings.pool_size > 1 and _is_pooled(settings, x, depth):
            _check_window(x, "pool_size", settings.pool_size, depth, False)
            x = layers.MaxPooling2D(settings.pool_size, name=f"pooling_{depth}")(x)
        if settings.batch_norm:
            x = layers.BatchNormalization(momentum=0.9, name=f"normalisation_{depth}")(x)
        x = layers.Activation(settings.activation, name=f"activation_{depth}")(x)
    model = keras.Model(pixels, layers.Flatten(name="flat")(x), name=f"{pixels.name}_tower")
    convolutions = [layer for layer in model.layers if isinstance(layer, layers.Conv2D)]
    fused = not settings.batch_norm and len(convolutions) <= 1 and all(map(_is_light, convolutions))
    return Tower(model, partial(_run, model.layers[1:], fused), fused, _blanked)


def _blanked(states: Tensor, pixels: Callable[[], Tensor], is_joined: bool) -> Tensor:
    """Beside other columns a row may lack its image, and then has no states."""
    if not is_joined:
        return states
    brightest = ops.max(ops.cast(pixels(), "float32"), axis=(1, 2, 3))
    return states * ops.expand_dims(ops.minimum(brightest, 1.0), -1)


def _is_pooled(settings: CnnSettings, x: Tensor, depth: int) -> bool:
    """The tuned recipe pools once after a run of equal convolutions, while the image lasts."""
    if not settings.is_tuned:
        return True
    filters = settings.filters or []
    run_goes_on = filters[depth : depth + 1] == [filters[depth - 1]]
    return not run_goes_on and min(x.shape[1:3]) // settings.pool_size >= _SMALLEST_POOLED_SIDE


def _check_window(x: Tensor, setting: str, size: int, depth: int, is_padded: bool) -> None:
    height, width = x.shape[1:3]
    if size > min(height, width) and not (is_padded and (depth > 1 or size <= 3)):
        fewer = ", or list fewer filters" if depth > 1 else ""
        raise SettingError(
            f"model.{setting}",
            f"is {size}, but at convolution {depth} the image is only {height}x{width} pixels. "
            f"Set it to {min(height, width)} or less{fewer}.",
        )


def _run(chain: list[Any], fused: bool, x: Tensor, training: bool) -> Tensor:
    """XLA's convolutions are slow on a CPU, so they stay on oneDNN or become matrix products."""
    remaining = list(chain)
    while remaining:
        layer = remaining.pop(0)
        if training and isinstance(layer, layers.Conv2D) and layer.use_bias:
            is_pooled = isinstance(remaining[0], layers.MaxPooling2D)
            pool = remaining.pop(0).pool_size[0] if is_pooled else 1
            is_product = fused and x.shape[0] is not None  # only inside the fused loop
            x = (_convolve_as_product if is_product else _convolve_and_pool)(x, layer, pool)
        elif training and isinstance(layer, layers.BatchNormalization):
            x = _normalise(x, layer)
        else:
            x = layer(x, training=training)
    return x


def _is_light(layer: Any) -> bool:
    """Whether laying the windows side by side costs less than oneDNN's overhead."""
    height, width, channels, filters = layer.kernel.shape
    is_small = layer.output.shape[1] * layer.output.shape[2] <= _SMALL_IMAGE
    return layer.padding == "valid" and is_small and 2 * height * width * channels <= filters


def _convolve_and_pool(images: Tensor, layer: Any, pool: int) -> Tensor:
    """The bias comes after the pooling, which gives the same result for a fraction of the work."""
    responses = layer.convolution_op(images, layer.kernel)
    strongest = tf.nn.max_pool2d(responses, pool, pool, "VALID") if pool > 1 else responses
    return tf.nn.bias_add(strongest, layer.bias)


def _convolve_as_product(images: Tensor, layer: Any, pool: int) -> Tensor:
    """A first convolution and its max pooling, as one matrix product over the image's windows."""
    size, stride = layer.kernel_size[0], layer.strides[0]
    rows = images.shape[0]
    height, width = (side // pool for side in layer.output.shape[1:3])
    down, across = height * pool * stride, width * pool * stride
    windows = tf.concat(
        [
            images[:, y : y + down - stride + 1 : stride, x : x + across - stride + 1 : stride]
            for y in range(size)
            for x in range(size)
        ],
        axis=-1,
    )
    # The places within a pool lead, so that pooling compares whole contiguous blocks.
    windows = tf.reshape(windows, (rows, height, pool, width, pool, -1))
    windows = tf.reshape(tf.transpose(windows, (2, 4, 0, 1, 3, 5)), (-1, windows.shape[-1]))
    responses = windows @ tf.reshape(layer.kernel, (-1, layer.filters))
    strongest = _first_maximum(tf.reshape(responses, (pool * pool, -1, layer.filters)))
    return tf.reshape(strongest + layer.bias, (rows, height, width, layer.filters))


@tf.custom_gradient
def _first_maximum(places: Tensor) -> tuple[Tensor, object]:
    """The maximum over the leading axis. As in max pooling, a tie goes to the first place."""
    best, winner = places[0], tf.zeros(places.shape[1:], tf.int32)
    for place in range(1, places.shape[0]):
        winner = tf.where(places[place] > best, tf.constant(place, tf.int32), winner)
        best = tf.maximum(best, places[place])
    order = tf.constant(np.arange(places.shape[0])[:, None, None], tf.int32)
    return best, lambda upstream: tf.where(winner[None] == order, upstream[None], 0.0)


def _normalise(x: Tensor, layer: keras.Layer) -> Tensor:
    """The layer's training step as one kernel, where Keras's own takes a dozen."""
    gamma, beta = tf.convert_to_tensor(layer.gamma), tf.convert_to_tensor(layer.beta)
    y, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, epsilon=layer.epsilon)
    count = tf.cast(tf.reduce_prod(tf.shape(x)[:3]), tf.float32)
    variance = unbiased * (count - 1) / count
    for moving, now in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign(moving * layer.momentum + now * (1 - layer.momentum))
    return y


FAMILY = Family(defaults, "pixels", tower)
