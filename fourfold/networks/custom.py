"""A body of the user's own. It gets every input as floats, and Fourfold puts the heads on it."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from ..core.errors import SettingError, suggestion
from ..core.own_code import OwnCodeError, running
from ..data.examples import Examples, Layout, kind_of
from ..params.model import CustomSettings, body_parts
from .dense import with_heads
from .embeddings import category_inputs
from .family import Defaults, Family, Seeds, Tensor
from .parts import Ports, check_size, uniform

_WORD_WIDTH = 32
_TRIED_ROWS = 4


def defaults(settings: CustomSettings, layout: Layout, rows: int) -> Defaults:
    """For a body of any kind, so the steps are more careful than the dense networks'."""
    if not settings.is_tuned:
        return Defaults({}, {"epochs": 20 if layout.has_towers else 100})
    is_slow = layout.has_towers
    return Defaults(
        {},
        {
            "batch_size": 32 if rows < 1000 or is_slow else 64 if rows < 4000 else 256,
            "epochs": int(
                np.clip((200_000 if is_slow else 1_500_000) // rows, 4, 30 if is_slow else 80)
            ),
            "patience": 15,
            "learning_rate": 0.005,
            "weight_decay": 0.03,
            "average_weights": True,
        },
    )


def trunk(
    settings: CustomSettings, layout: Layout, examples: Examples, seeds: Seeds, ports: Ports
) -> Tensor:
    own = Ports(layout)
    # Each passes a layer of its own, by which the model shows whether the body reads it.
    marks = {
        name: (layers.Identity(name=f"given_{name}"), tensor)
        for name, tensor in _as_floats(layout, examples, seeds, own).items()
    }
    inputs = {name: mark(tensor) for name, (mark, tensor) in marks.items()}
    with _own_function(settings, inputs, next(seeds)) as function:
        output = _checked(function(dict(inputs), copy.deepcopy(settings.settings)))
        reached = keras.Model(dict(own), output).layers
        if not (read := [name for name, (mark, _) in marks.items() if mark in reached]):
            raise SettingError("model.body", "returns a tensor that comes from none of `inputs`.")
        body = keras.Model({name: own[name] for name in read}, output, name="own_body")
        check_size(body.count_params())
        _try(body, examples)
        last = body({name: ports[name] for name in read})
    return with_heads(last, 1, layout, examples, seeds, ports)


def _as_floats(layout: Layout, examples: Examples, seeds: Seeds, ports: Ports) -> dict[str, Tensor]:
    inputs = {"features": ports["features"]} if layout.features else {}
    if layout.categories:
        inputs["categories"] = category_inputs(ports["categories"], layout, examples, seeds)
    for name, size in layout.arrays.items():
        if kind_of(name) == "tokens":
            ids = _of_length(ports[name], max(examples.inputs[name].shape[1], 2))
            start = uniform(0.05, seeds)
            words = layers.Embedding(size, _WORD_WIDTH, start, mask_zero=True, name=f"{name}_words")
            inputs[name] = words(ids)
        elif kind_of(name) == "pixels":
            inputs[name] = layers.Rescaling(1 / 255, name=f"{name}_scaled")(ports[name])
        elif kind_of(name) == "vectors":
            inputs[name] = ports[name]
    return inputs


def _of_length(ids: Tensor, length: int) -> Tensor:
    """One length, so that no answer depends on the other texts in its batch.

    An empty text is one unknown word, since a mean over no words has no value.
    """
    padded: Tensor = ops.pad(ids, [(0, 0), (0, length)])
    joined = ops.concatenate([ops.maximum(padded[:, :1], 1), padded[:, 1:length]], axis=1)
    return layers.Reshape((length,))(joined)


@contextmanager
def _own_function(settings: CustomSettings, inputs: dict[str, Tensor], seed: int) -> Iterator[Any]:
    file, name = body_parts(settings.body)
    try:
        with running(settings.code or {}, file) as module, _seeded(seed):
            if not callable(function := getattr(module, name, None)):
                own = [key for key, value in vars(module).items() if callable(value)]
                hint = suggestion(name, own) if own else f"Add `def {name}(inputs, settings):`."
                raise SettingError("model.body", f"names {name!r}, which {file} lacks. {hint}")
            yield function
    except OwnCodeError as error:
        shapes = ", ".join(f"{key} {tensor.shape}" for key, tensor in inputs.items())
        given = f"{name}(inputs, settings) got the inputs {shapes}"
        problem = f"failed:\n{error}\n{given}, and the settings {settings.settings}."
        raise SettingError("model.body", problem) from None


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """A layer with no seed takes one from Python's generator. The caller's draws go on after."""
    legacy: Any = np.random
    before = random.getstate(), legacy.get_state()
    random.seed(seed)
    legacy.seed(seed)
    try:
        yield
    finally:
        random.setstate(before[0])
        legacy.set_state(before[1])


def _checked(output: Any) -> Tensor:
    if not isinstance(output, keras.KerasTensor):
        found = "nothing" if output is None else f"a {type(output).__name__}"
        problem = f"returns {found}, but must return one Keras tensor: its last layer's output."
        raise SettingError("model.body", problem)
    if len(output.shape) != 2 or not output.shape[1]:
        raise SettingError(
            "model.body",
            f"returns a tensor of shape {output.shape}, but must return (rows, width). End it "
            "with Flatten or a global pooling layer.",
        )
    return output if output.dtype == "float32" else ops.cast(output, "float32")


def _try(body: keras.Model, examples: Examples) -> None:
    """Run it on a few rows, here, where an error can show the user's lines."""
    inputs = {name: np.array(examples.inputs[name][:_TRIED_ROWS]) for name in body.input}
    with keras.StatelessScope():
        body(inputs, training=True)
    together = np.asarray(body(inputs))[:1]
    alone = np.asarray(body({name: each[:1] for name, each in inputs.items()}))
    if not np.isfinite(together).all():
        problem = "gives values that aren't finite. Its inputs can be 0 or negative."
        raise SettingError("model.body", problem)
    if not np.allclose(together, alone, 1e-2, 1e-3 * np.abs(together).max()):
        raise SettingError(
            "model.body",
            "gives a row different values from one batch to another. Reduce over no axis 0, and "
            "draw random numbers only in training.",
        )


FAMILY = Family(defaults, trunk=trunk)
