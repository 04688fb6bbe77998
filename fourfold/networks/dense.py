"""The trunk of every network: dense layers over the table and the towers' vectors.

`ann` and `wide_deep` have nothing else. In `wide_deep` the inputs also reach the output directly.
"""

import numpy as np
from keras import layers, ops

from ..data.examples import Examples, Layout
from ..data.trend import ceiling_of, trend_of
from ..params.model import DenseSettings, NetworkSettings, WideDeepSettings
from .embeddings import category_inputs, number_inputs
from .family import Defaults, Family, Seeds, Tensor
from .parts import Ports, check_size, dense, dropout, join, normal, uniform

_TOWER_WIDTH, _JOINED_WIDTH, _BLANKED_SHARE = 32, 64, 0.1


def defaults(settings: DenseSettings, layout: Layout, rows: int) -> Defaults:
    if not settings.is_tuned:
        return Defaults(
            {"layers": 2, "units": 32, "members": 1, "number_embedding": "none"}, {"epochs": 100}
        )
    is_small, has_many_outputs = rows < 10_000, layout.outputs > 8
    # Many classes have many boundaries, which need room and little smoothing.
    is_smoothed = not (is_small or has_many_outputs)
    return Defaults(
        {
            "layers": 3 if is_smoothed else 2,
            "units": 192 if has_many_outputs else 128,
            "activation": "silu",
            "members": 4,
            "dropout": 0.0 if rows >= 200_000 else 0.15 if is_smoothed else 0.1,
            "number_embedding": "both",
        },
        {
            "batch_size": 32 if rows < 1000 else 64 if rows < 4000 else 256,
            "epochs": int(np.clip(800_000 // rows, 4, 60)),
            "patience": 10,
            "learning_rate": 0.01,
            "weight_decay": 0.1 if is_smoothed and rows < 50_000 else 0.03,
            "average_weights": True,
        },
    )


def trunk(
    settings: NetworkSettings,
    layout: Layout,
    examples: Examples,
    rows: int,
    seeds: Seeds,
    ports: Ports,
    vectors: dict[str, Tensor],
) -> Tensor:
    """The logits. `vectors` are the towers' and the encoders', by the input that each reads."""
    direct, embedded = [], []
    if layout.features:
        direct.append(features := ports["features"])
        kind = getattr(settings, "number_embedding", "both" if settings.is_tuned else "none")
        if layout.numbers and kind != "none":
            embedded = number_inputs(features[:, : layout.numbers], kind, examples, rows, seeds)
    if layout.categories:
        direct.append(category_inputs(ports["categories"], layout, examples, seeds))
    members, widths = getattr(settings, "members", 1), settings.hidden_widths
    towers = [dropout(x, settings.dropout, seeds, f"{name}_dropout") for name, x in vectors.items()]
    if layout.is_mixed or (towers and layout.has_table):
        towers = [_narrowed(x, name, seeds) for name, x in zip(vectors, towers, strict=True)]
        # Without a layer above the join, the columns could only add up.
        widths = widths or [_JOINED_WIDTH] * (settings.kind == "rnn")
    x = join(direct + embedded + towers, "deep_inputs")
    if members > 1:
        x = _views(x, members, seeds)
    hidden = []
    for depth, units in enumerate(widths, 1):
        x = dense(x, units, settings.activation, seeds, f"hidden_{depth}")
        x = dropout(x, settings.dropout, seeds, f"dropout_{depth}")
        hidden.append(x)

    last, wide = [x], []
    if isinstance(settings, WideDeepSettings):
        if settings.join_first_layer and len(hidden) > 1:
            last.append(hidden[0])
        if settings.wide and hidden:
            wide += direct
        if settings.wide and layout.crosses:
            wide.append(_crossed(ports["crosses"], layout, seeds))
    if wide:
        link = join(wide, "wide_inputs")
        last.append(layers.RepeatVector(members, name="wide_link")(link) if members > 1 else link)
    return with_heads(join(last, "joined"), members, layout, examples, seeds, ports)


def with_heads(
    last: Tensor, members: int, layout: Layout, examples: Examples, seeds: Seeds, ports: Ports
) -> Tensor:
    return _on_course(_heads(last, members, layout.outputs, seeds), layout, examples, ports)


def _on_course(logits: Tensor, layout: Layout, examples: Examples, ports: Ports) -> Tensor:
    """Under each amount's ceiling, and with its trend. Both are fixed weights."""
    if not layout.features or not any(each.power or each.trend for each in layout.targets):
        return logits
    slopes, ceilings = np.zeros((layout.features, layout.outputs)), np.zeros(layout.outputs)
    for place, (target, span) in enumerate(zip(layout.targets, layout.spans, strict=True)):
        truth = examples.truths[place]
        if trend := trend_of(layout, examples, place):
            slopes[:, span] = trend.slopes[:, None]
            truth = target.untrended(truth, trend(examples.inputs["features"])[:, 0])
        ceilings[span] = ceiling_of(target, truth)

    def fixed(name: str, *weights: np.ndarray) -> Tensor:
        layer = layers.Dense(layout.outputs, kernel_initializer="zeros", trainable=False, name=name)
        values = layer(ports["features"])
        layer.set_weights(weights)
        return values if len(logits.shape) == 2 else values[:, None]

    bounded = ops.minimum(logits, fixed("ceilings", slopes * 0, ceilings))
    return bounded + fixed("trends", slopes, ceilings * 0)


def _narrowed(x: Tensor, name: str, seeds: Seeds) -> Tensor:
    """A few values, which don't drown the table's. Dropping all of them teaches what a blank is."""
    x = layers.Dropout(_BLANKED_SHARE, (None, 1), next(seeds), name=f"{name}_blanked")(x)
    return dense(x, _TOWER_WIDTH, "relu", seeds, f"{name}_vector")


def _crossed(ids: Tensor, layout: Layout, seeds: Seeds) -> Tensor:
    """A linear model over pairs of categories: (rows, crosses) to (rows, outputs)."""
    weights = layers.Embedding(
        layout.cross_ids, layout.outputs, uniform(0.01, seeds), name="cross_weights"
    )(ids)
    return layers.GlobalAveragePooling1D(name="cross_effect")(weights)


def _views(x: Tensor, members: int, seeds: Seeds) -> Tensor:
    """Each member's own scaling of the inputs: (rows, inputs) to (rows, members, inputs).

    The members share the hidden layers, which regularises them (Gorishniy et al., 2025).
    """
    scales = normal(1, seeds)
    shape = (members, x.shape[-1])
    return layers.EinsumDense("bi,mi->bmi", shape, kernel_initializer=scales, name="members")(x)


def _heads(x: Tensor, members: int, outputs: int, seeds: Seeds) -> Tensor:
    if members == 1:
        return dense(x, outputs, None, seeds, "logits")
    check_size(members * x.shape[-1] * outputs)
    return layers.EinsumDense(
        "bmi,mio->bmo",
        (members, outputs),
        bias_axes="mo",
        kernel_initializer=uniform(x.shape[-1] ** -0.5, seeds),
        name="logits",
    )(x)


FAMILY = Family(defaults)
