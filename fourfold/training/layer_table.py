"""A network's layers as text. Keras's own summary is cut to the terminal's width."""

from collections.abc import Iterator

import keras

from ..core.wording import text_table


def layer_table(model: keras.Model) -> str:
    rows = [["layer", "type", "output shape", "parameters"], *_rows(model, "")]
    return f"{text_table([*rows, ['total', '', '', f'{model.count_params():,}']])}\n"


def _rows(model: keras.Model, indent: str) -> Iterator[list[str]]:
    for layer in model.layers:
        count = f"{layer.count_params():,}" if layer.built else ""
        yield [indent + layer.name, type(layer).__name__, _shape(layer), count]
        if isinstance(layer, keras.Model):
            yield from _rows(layer, f"{indent}  ")


def _shape(layer: keras.Layer) -> str:
    """Without the rows' axis. A size that varies is "any"."""
    try:
        outputs = keras.tree.flatten(layer.output)
    except AttributeError, ValueError:  # a user's own model may call its layers outside a graph
        return ""
    return ", ".join(" x ".join(str(size or "any") for size in each.shape[1:]) for each in outputs)
