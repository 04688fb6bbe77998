"""How a publisher means its encoder to be fed and read, from the files beside the weights."""

from typing import Any, NamedTuple

from .checkpoint import ModelFiles, fitting_together

_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_USUAL_SIDE = 224
# Attention's cost grows with the square of the length, and few encoders learnt from longer texts.
_LONGEST_WINDOW = 256


class ImageReading(NamedTuple):
    side: int
    mean: list[float]  # of each channel, as a share of white
    deviation: list[float]


def image_reading(checkpoint: ModelFiles) -> ImageReading:
    if timm := checkpoint.config.get("pretrained_cfg"):
        return ImageReading(timm["input_size"][-1], timm["mean"], timm["std"])
    stated = checkpoint.json("preprocessor_config.json")
    size: Any = stated.get("do_center_crop", True) and stated.get("crop_size")
    size = size or stated.get("size") or _USUAL_SIDE
    side = (size.get("height") or size["shortest_edge"]) if isinstance(size, dict) else size
    if not stated.get("do_normalize", True):
        return ImageReading(int(side), [0.0] * 3, [1.0] * 3)
    mean, deviation = _IMAGENET
    return ImageReading(
        int(side), stated.get("image_mean", mean), stated.get("image_std", deviation)
    )


def text_window(checkpoint: ModelFiles) -> int:
    """The most tokens in one piece of a text."""
    stated = checkpoint.json("sentence_bert_config.json").get("max_seq_length")
    # RoBERTa and its kin leave the first two positions unused.
    positions = checkpoint.config.get("max_position_embeddings", 512) - 2
    return min(stated or positions, positions, _LONGEST_WINDOW)


def input_size(checkpoint: ModelFiles, kind: str) -> int:
    with fitting_together():
        return text_window(checkpoint) if kind == "text" else image_reading(checkpoint).side


def pools_first_token(checkpoint: ModelFiles) -> bool:
    """Otherwise a text's vector is the mean of its tokens' states."""
    stated = checkpoint.json("1_Pooling/config.json")
    return bool(stated.get("pooling_mode_cls_token")) or stated.get("pooling_mode") == "cls"
