"""Building a network: towers for texts and images, joined with the table, and a head a target."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import keras
import numpy as np

from ..core.errors import SettingError, suggestion
from ..data.examples import Examples, Layout, kind_of
from ..params.model import KINDS, AnnSettings, CustomSettings, NetworkSettings
from ..params.train import TrainSettings
from . import convolutional, custom, dense, paths, recurrent
from .family import Family, Tensor, Tower, layers_of
from .parts import Ports, answer, check_stack

# Where several are at work, the last one's training defaults hold.
FAMILIES: dict[str, Family] = {
    "ann": dense.FAMILY,
    "wide_deep": dense.FAMILY,
    "rnn": recurrent.FAMILY,
    "cnn": convolutional.FAMILY,
    "custom": custom.FAMILY,
}

_VECTOR_LENGTH = 5.0  # a pretrained vector counts for as much as 25 standardised numbers
USUAL_RATES = {"sgd": 0.01, "muon": 0.01}
_PLAIN_TRAINING = {
    "optimizer": "adam",
    "schedule": "constant",
    "batch_size": 32,
    "patience": 0,
    "momentum": 0.0,
    "weight_decay": 0.0,
    "clip_norm": 0.0,
    "average_weights": False,
    "augment": [],
}
TUNED_TRAINING = _PLAIN_TRAINING | {"optimizer": "adamw", "schedule": "cosine", "patience": 20}


@dataclass(frozen=True)
class Network:
    """Keras models that share their layers, and their settings, of which none is left open.

    `trunk` and `top` take each tower's states as an input, beside the others that they need.
    """

    towers: dict[str, Tower]
    trunk: keras.Model  # to logits: (rows, outputs), or (rows, members, outputs)
    top: keras.Model  # to probabilities and values, through any other paths
    layout: Layout
    settings: NetworkSettings
    training: TrainSettings
    table_path: Network | None = None  # the default network on the table alone
    has_linear_path: bool = False

    @cached_property
    def body(self) -> keras.Model:
        """What the loop trains."""
        return self._with_towers(self.trunk, "body")

    @cached_property
    def model(self) -> keras.Model:
        """What is saved."""
        return self._with_towers(self.top, self.settings.kind)

    def _with_towers(self, rest: keras.Model, name: str) -> keras.Model:
        if not self.towers:
            return rest
        ports = Ports(self.layout)
        states = {states_of(key): tower.model(ports[key]) for key, tower in self.towers.items()}
        output = rest({key: states[key] if key in states else ports[key] for key in rest.input})
        return keras.Model(dict(ports), output, name=name)

    def logits(self, inputs: dict[str, Tensor], training: bool) -> Tensor:
        """What `body` gives, by the towers' faster ways."""
        states = {
            states_of(key): each.run(inputs[key], training) for key, each in self.towers.items()
        }
        return self.trunk(
            {key: (inputs | states)[key] for key in self.trunk.input}, training=training
        )

    @cached_property
    def normalisations(self) -> list[Any]:
        kind = keras.layers.BatchNormalization
        return [layer for layer in layers_of(self.body) if isinstance(layer, kind)]

    @property
    def is_fused(self) -> bool:
        """A fused loop pads the last batch, which would spoil what a layer takes over its rows."""
        may_add_loss = any(
            layer.activity_regularizer or not type(layer).__module__.startswith("keras.")
            for layer in layers_of(self.body)
        )
        towers_allow = all(tower.fused for tower in self.towers.values())
        if not self.towers:  # XLA is slow at a user's own convolutions and recurrences
            towers_allow = {"pixels", "tokens"}.isdisjoint(
                map(kind_of, self.body.input)
            ) and not any(
                isinstance(each, keras.layers.RNN | keras.layers.Bidirectional)
                for each in layers_of(self.body)
            )
        return towers_allow and not (self.normalisations or may_add_loss)

    @property
    def architecture(self) -> str:
        """Networks that agree in this compute the same function of their weights."""
        heads = [(t.task, t.width, t.power, t.loss, t.loss_setting) for t in self.layout.targets]
        shapes = [tuple(weight.shape) for weight in self.body.weights]
        if isinstance(self.settings, CustomSettings):
            # No layer shows a bare operation, but the code is among the settings. What it makes
            # can vary only with its inputs' shapes, and with what it draws at random.
            own = self.body.get_layer("own_body").layers
            given = [each.output.shape for each in own if each.name.startswith("given_")]
            kinds = [given, self.training.seed]
        else:
            kinds = [(type(each), _steady(each.get_config())) for each in layers_of(self.body)]
        return repr((replace(self.layout, targets=[]), heads, self.settings, shapes, kinds))


def _steady(config: Any) -> Any:
    """Without what only names a layer or starts its weights."""
    if not isinstance(config, dict):
        return config
    ignored = ("name", "seed", "initializer", "shared_object_id")
    kept = (key for key in config if key == "class_name" or not key.endswith(ignored))
    return {key: _steady(config[key]) for key in kept}


def states_of(input_name: str) -> str:
    return f"{input_name}_states"


def build_network(
    settings: NetworkSettings,
    training: TrainSettings,
    layout: Layout,
    examples: Examples,
    rows: int | None = None,
) -> Network:
    """Fill in what the settings leave out, and build the models.

    They are sized for `rows`, so that the folds of one data set get one architecture.
    """
    rows = rows or len(examples)
    settings, training = settle(settings, training, layout, rows)
    check_stack(settings.widths)
    layout = _as_read(layout, settings)
    seeds = iter(np.random.default_rng(training.seed).integers(2**31 - 1, size=16_384).tolist())
    ports, towers, vectors = Ports(layout), {}, {}
    for kind, family in _with_towers(settings, layout).items():
        assert family.reads and family.tower
        own = settings
        if kind != settings.kind:  # another family's tower, as that family would shape it
            own = settle_model(KINDS[kind](kind=kind, recipe=settings.recipe), layout, rows)
        for name, size in layout.sizes(family.reads).items():
            towers[name] = tower = family.tower(own, Ports(layout)[name], size, seeds)
            shape = tower.model.output.shape[1:]
            states = ports[states_of(name)] = keras.Input(shape, name=states_of(name))
            vectors[name] = tower.pooled(states, partial(ports.__getitem__, name), layout.is_mixed)
    if own_trunk := FAMILIES[settings.kind].trunk:
        logits = own_trunk(settings, layout, examples, seeds, ports)
    else:
        for name in layout.sizes("vectors"):
            scaled = keras.layers.Rescaling(_VECTOR_LENGTH, name=f"{name}_scaled")
            vectors[name] = scaled(ports[name])
        logits = dense.trunk(settings, layout, examples, rows, seeds, ports, vectors)
    trunk = keras.Model(dict(ports), logits, name="trunk")
    table_path, others = None, []
    # Towers that start from nothing can learn a small data set by heart, and spoil the rest.
    if towers and layout.has_table and settings.is_tuned:
        own_training = TrainSettings(seed=training.seed, class_weights=training.class_weights)
        alone = replace(layout, arrays={}, crosses=0, cross_ids=0)
        table_path = build_network(AnnSettings(kind="ann"), own_training, alone, examples, rows)
        table_path.trunk.name = "table_path"
        others.append(table_path.trunk({name: ports[name] for name in table_path.trunk.input}))
    if has_linear_path := bool(settings.wants_ngrams and layout.sizes("ngrams")):
        others.append(paths.linear(layout, ports))
    output = answer(paths.blend([logits, *others], layout) if others else logits, layout)
    top = keras.Model(dict(ports), output, name="top" if towers else settings.kind)
    return Network(towers, trunk, top, layout, settings, training, table_path, has_linear_path)


def _as_read(layout: Layout, settings: NetworkSettings) -> Layout:
    """Without the inputs that were encoded for another candidate of a search, or another member."""
    unused = {} if settings.wants_ngrams else layout.sizes("ngrams") | layout.sizes("levels")
    # Beside vectors a tower learns little. With no table to join them to, the blend does that.
    if settings.is_blended and _with_towers(settings, layout) and not layout.has_table:
        unused |= layout.sizes("vectors")
    return replace(layout, arrays={k: v for k, v in layout.arrays.items() if k not in unused})


def _with_towers(settings: NetworkSettings, layout: Layout) -> dict[str, Family]:
    if FAMILIES[settings.kind].trunk:
        return {}
    return {
        kind: each for kind, each in FAMILIES.items() if each.reads and layout.sizes(each.reads)
    }


def settle_model(settings: NetworkSettings, layout: Layout, rows: int) -> NetworkSettings:
    shared = {} if FAMILIES[settings.kind].trunk else {"activation": "relu", "dropout": 0.0}
    shape = {"layers": len(settings.units)} if isinstance(settings.units, list) else {}
    recipe = {"recipe": "tuned" if settings.is_tuned else "plain"}
    defaults = FAMILIES[settings.kind].defaults(settings, layout, rows)
    return filled(settings, shared | defaults.model | shape | recipe)


def settle(
    settings: NetworkSettings, training: TrainSettings, layout: Layout, rows: int
) -> tuple[NetworkSettings, TrainSettings]:
    _check_training(training, layout)
    if (reads := FAMILIES[settings.kind].reads) and not layout.sizes(reads):
        # A pretrained encoder has taken the tower's place, and no setting was about the tower.
        settings = AnnSettings(kind="ann", blend=settings.blend, pretrained=settings.pretrained)
    defaults = (TUNED_TRAINING if settings.is_tuned else _PLAIN_TRAINING) | {"learning_rate": 0.001}
    for family in _with_towers(settings, layout).values() or [FAMILIES[settings.kind]]:
        defaults |= family.defaults(settings, layout, rows).train
    if (optimizer := training.optimizer or defaults["optimizer"]) in USUAL_RATES:
        defaults["learning_rate"] = USUAL_RATES[optimizer]
    if training.optimizer == "adamw" and not settings.is_tuned:
        defaults["weight_decay"] = 0.004
    return settle_model(settings, layout, rows), filled(training, defaults)


def filled(settings: Any, defaults: dict[str, Any]) -> Any:
    open_ones = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return settings.model_copy(update=open_ones)


def _check_training(training: TrainSettings, layout: Layout) -> None:
    labels = [str(label) for target in layout.targets for label in target.classes]
    if training.class_weights != "none" and not labels:
        raise SettingError(
            "train.class_weights", "needs classes, but the target is a number. Remove it."
        )
    for label in training.class_weights if isinstance(training.class_weights, dict) else ():
        if label.casefold() not in map(str.casefold, labels):
            problem = f"names '{label}', which is not a class. {suggestion(label, labels)}"
            raise SettingError("train.class_weights", problem)
    if training.augment and not layout.sizes("pixels"):
        raise SettingError("train.augment", "changes images, and this data has none. Remove it.")
