"""The `model` section: one class for each network family."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator
from pydantic.json_schema import SkipJsonSchema, WithJsonSchema

from ..core.errors import SettingError
from .section import Auto, Later, Section

Width = Annotated[int, Field(ge=1, le=16_384, strict=True)]
Depth = Annotated[int, Field(ge=0, le=64, strict=True)]
Widths = Annotated[list[Width], Field(max_length=64)]
Share = Annotated[float, Field(ge=0, lt=1)]
EncoderName = Annotated[str, Field(min_length=1)]
ANY_TYPE = "any"
Activation = Literal["relu", "tanh", "sigmoid", "elu", "selu", "silu", "leaky_relu"]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int | str) else value


class Pretrained(Section):
    """Encoders that have learnt from other data. Each is a folder, or `OWNER/MODEL@REVISION` on
    the Hugging Face Hub. See [Pretrained encoders](pretrained.md)."""

    text: Later[EncoderName | None] = None
    """Reads every text column."""
    image: Later[EncoderName | None] = None
    """Reads every image column."""


class NetworkSettings(Section):
    title: ClassVar[str]  # as the report and the model card call it
    needs: ClassVar[str | None] = None  # the type of column that its settings are about
    shape_settings: ClassVar[tuple[str, ...]] = ("layers", "units")
    # `fourfold add` spells these out, since `dvc exp run -S` changes only keys that are written.
    usual_settings: ClassVar[tuple[str, ...]] = ("layers", "units", "dropout")

    kind: Any
    recipe: Auto[Literal["tuned", "plain"]] = None
    """What fills in the settings that you leave out. `tuned` adds whatever scores best for the
    data; `plain` adds nothing to the layers that you name. Left out, it is `plain` when you
    give the network's shape, and otherwise `tuned`."""
    blend: Later[Auto[bool]] = None
    """Ship the network together with whichever trees and linear model improve on it. Left out,
    this is done under `recipe: tuned`."""
    pretrained: Later[Pretrained | None] = None
    """Pretrained encoders for `text` and `image` columns. Left out, nothing is downloaded."""
    layers: Auto[Depth] = None
    """The number of hidden layers: recurrent ones in an `rnn`, and otherwise dense ones."""
    units: Auto[Width | Widths] = None
    """The width of every hidden layer, or a list with a width for each."""
    activation: Auto[Activation] = None
    """The hidden layers' activation."""
    dropout: Auto[Share] = None
    """The share of hidden units that each training step leaves out."""

    @property
    def is_tuned(self) -> bool:
        if self.recipe is not None:
            return self.recipe == "tuned"
        return all(getattr(self, name) is None for name in self.shape_settings)

    @property
    def is_blended(self) -> bool:
        return self.is_tuned if self.blend is None else self.blend

    @property
    def encoders(self) -> dict[str, str]:
        """By the type of column that each reads."""
        return self.pretrained.model_dump() if self.pretrained else {}

    @property
    def wants_crosses(self) -> bool:
        return False

    @property
    def wants_ngrams(self) -> bool:
        return True

    @property
    def wants_sequences(self) -> bool:
        return self.needs == "text"

    @property
    def widths(self) -> list[int]:
        """Each hidden layer's width, once the defaults are filled in."""
        if isinstance(self.units, list):
            return self.units
        assert self.units is not None and self.layers is not None
        return [self.units] * self.layers

    @property
    def hidden_widths(self) -> list[int]:
        """Those of the dense layers."""
        return self.widths

    @model_validator(mode="after")
    def _layers_match_units(self) -> Self:
        if isinstance(self.units, list) and self.layers not in (None, len(self.units)):
            raise SettingError(
                "model.layers",
                f"is {self.layers}, but units lists {len(self.units)} widths. "
                "Remove layers, or give units one number.",
            )
        return self


class DenseSettings(NetworkSettings):
    members: Auto[Annotated[int, Field(ge=1, le=64, strict=True)]] = None
    """How many networks train as one, sharing their hidden layers. The model
    gives the mean of their answers."""
    number_embedding: Auto[Literal["none", "piecewise", "periodic", "both"]] = None
    """How each number is spread over several inputs before the first layer."""


class AnnSettings(DenseSettings):
    """A dense network for tables."""

    title = "dense network"

    kind: Literal["ann"]


class WideDeepSettings(DenseSettings):
    """A dense network for tables, whose inputs also reach the output directly."""

    title = "wide-and-deep network"

    kind: Literal["wide_deep"]
    wide: bool = True
    """Join the inputs and the crossed categories to the output. Off, this is a plain MLP."""
    join_first_layer: bool = False
    """Join the first hidden layer to the output too."""

    @property
    def wants_crosses(self) -> bool:
        return self.wide and self.is_tuned


class RnnSettings(NetworkSettings):
    """A recurrent network for texts."""

    title = "recurrent network"
    needs = "text"
    shape_settings = ("layers", "units", "embedding", "cell")
    usual_settings = ("cell", "embedding", "units", "dropout")

    kind: Literal["rnn"]
    embedding: Auto[Width] = None
    """The width of a word's vector."""
    cell: Auto[Literal["simple", "gru", "lstm"]] = None
    """The kind of recurrent layer."""
    bidirectional: Auto[bool] = None
    """Read each text in both directions."""
    pooling: Auto[Literal["last", "mean", "max"]] = None
    """How the states at each word become one vector."""
    wide: Auto[bool] = None
    """Add a linear path over hashed n-grams."""

    @property
    def hidden_widths(self) -> list[int]:
        return []

    @property
    def wants_ngrams(self) -> bool:
        return self.is_tuned if self.wide is None else self.wide


class CnnSettings(NetworkSettings):
    """A convolutional network for images."""

    title = "convolutional network"
    needs = "image"
    shape_settings = ("layers", "units", "filters")
    usual_settings = ("filters", "units", "dropout")

    kind: Literal["cnn"]
    filters: Auto[Annotated[Widths, BeforeValidator(_as_list)]] = None
    """The filters of each convolution. `[]` leaves only the dense layers."""
    kernel_size: Width = 3
    """The side of each convolution's window, in pixels."""
    stride: Width = 1
    """The step between a convolution's windows."""
    padding: Auto[Literal["valid", "same"]] = None
    """`same` keeps the image's size through a convolution, and `valid` trims its edges."""
    pool_size: Width = 2
    """The side of the max pooling after a convolution. 1 turns pooling off."""
    batch_norm: Auto[bool] = None
    """Normalise each convolution's output."""


def reads_arrays_as_images(needs: str | None) -> bool | None:
    """None leaves it to the shape of an `.npz` file's arrays."""
    return None if needs == ANY_TYPE else needs == "image"


def body_parts(body: str) -> tuple[str, str]:
    """The file and the function."""
    file, _, function = body.rpartition(":")
    return str(PurePosixPath(file)), function


def _is_a_body(body: str) -> str:
    if not re.fullmatch(r".+\.py:[^\W\d]\w*", body):
        raise ValueError(f"is {body!r}, but must be FILE:FUNCTION, such as mine.py:body.")
    return body


class CustomSettings(NetworkSettings):
    """A Keras body of your own. See [Your own ideas](own-ideas.md)."""

    title = "custom network"
    needs = ANY_TYPE
    shape_settings = ()
    usual_settings = ()

    kind: Literal["custom"]
    body: Annotated[str, AfterValidator(_is_a_body)]
    """`FILE:FUNCTION`. The function takes `inputs` and `settings`, and returns one tensor."""
    settings: Annotated[dict[str, JsonValue], WithJsonSchema({"type": "object"})] = Field(
        default_factory=dict
    )
    """Anything that the function wants to be told."""
    recipe: Auto[Literal["tuned", "plain"]] = None
    """What fills in the `train` settings that you leave out. Left out, it is `tuned`."""
    blend: Later[Auto[bool]] = None
    """Ship the network together with whichever trees and linear model improve on it. Left out,
    it ships alone."""
    layers: SkipJsonSchema[Later[Auto[Depth]]] = None
    units: SkipJsonSchema[Later[Auto[Width | Widths]]] = None
    activation: SkipJsonSchema[Later[Auto[Activation]]] = None
    dropout: SkipJsonSchema[Later[Auto[Share]]] = None
    # The files' text, which `configure` adds for the steps.
    code: SkipJsonSchema[Later[dict[str, str] | None]] = None

    @property
    def is_blended(self) -> bool:
        return bool(self.blend)

    @property
    def wants_ngrams(self) -> bool:
        return self.is_blended

    @property
    def wants_sequences(self) -> bool:
        return True

    @property
    def widths(self) -> list[int]:
        return []

    @model_validator(mode="after")
    def _shape_is_the_bodys(self) -> Self:
        for name in [n for n in self.stated() if n in ("layers", "units", "activation", "dropout")]:
            problem = "has no effect on your own body. Move it under `settings`, and read it there."
            raise SettingError(f"model.{name}", problem)
        return self


ModelSettings = Annotated[
    AnnSettings | WideDeepSettings | RnnSettings | CnnSettings | CustomSettings,
    Field(discriminator="kind"),
]
KINDS: dict[str, type[NetworkSettings]] = {
    get_args(settings.model_fields["kind"].annotation)[0]: settings
    for settings in get_args(get_args(ModelSettings)[0])
}
PRESETS = [kind for kind, settings in KINDS.items() if settings is not CustomSettings]
