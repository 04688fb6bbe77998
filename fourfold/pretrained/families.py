"""The architectures that Fourfold builds from safetensors, by the name in their `config.json`."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from .architecture import Architecture
from .checkpoint import ModelFiles
from .resnet import resnet, timm_resnet
from .transformer import bert, vision_transformer

# Each with the type of column that it reads.
FAMILIES: dict[str, tuple[str, Callable[[ModelFiles], Architecture]]] = {
    "bert": ("text", partial(bert, "bert")),
    "distilbert": ("text", partial(bert, "distilbert")),
    "roberta": ("text", partial(bert, "roberta")),
    "xlm-roberta": ("text", partial(bert, "roberta")),
    "mpnet": ("text", partial(bert, "mpnet")),
    "dinov2": ("image", partial(vision_transformer, "dinov2")),
    "vit": ("image", partial(vision_transformer, "vit")),
    "resnet": ("image", resnet),
    "timm resnet": ("image", timm_resnet),
}


def family_of(config: dict[str, Any]) -> str:
    if timm := config.get("architecture"):
        return "timm resnet" if re.fullmatch(r"resnet\d+", str(timm)) else f"timm {timm}"
    return str(config.get("model_type", ""))
