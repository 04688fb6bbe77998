"""The `encode` section."""

from typing import Annotated, Literal

from pydantic import Field

from .section import Auto, Section


class EncodeSettings(Section):
    """How rows become the network's inputs. Everything is learnt from the training rows alone."""

    outliers: Literal["clip", "keep"] = "clip"
    """`clip` draws far-out numbers in, keeping their order. `keep` only standardises."""
    scale_target: bool = True
    """Standardise a regression target for training. Predictions are in its own units."""
    crosses: Auto[bool] = None
    """Encode pairs of categories. Left out, this follows the model."""
    vocabulary: Auto[Annotated[int, Field(ge=3, le=1_000_000, strict=True)]] = None
    """The most tokens with a vector of their own, counting padding and the unknown word."""
    max_length: Auto[Annotated[int, Field(ge=1, le=10_000, strict=True)]] = None
    """How many of a text's last tokens are read in order. N-grams come from the whole text."""
    ngrams: Auto[bool] = None
    """Encode texts' hashed n-grams for the linear path. Left out, this follows the model."""


class EncodePlan(Section):
    """The settings, and what the networks that may be trained need of the encoder."""

    settings: EncodeSettings = EncodeSettings()
    crosses: bool = False
    ngrams: bool = False
    sequences: bool = False  # texts' words in order
    pixels: bool = True  # images for a tower
    vectors: bool = False  # of pretrained encoders


class EmbedPlan(Section):
    """The settings that decide which pretrained encoders are made."""

    encoders: dict[str, str]  # by the type of column that each reads
    optional_towers: list[str]  # the types for whose tower no setting asks
    fine_tune: bool = False
    seed: int = 0
    keeps_frozen: bool = False  # for a search, beside the fine-tuned ones
