"""The BERT family and vision transformers, which differ little but in their weights' names."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .architecture import Architecture, Ops, Stage, Tensor, Weights
from .checkpoint import ModelFiles, UnusableEncoder
from .reading import image_reading, pools_first_token, text_window

if TYPE_CHECKING:
    from .graph import OnnxOps

_ROLES = ("query", "key", "value", "mix", "attention_norm", "widen", "narrow", "feed_norm")
_BERT = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
)
_VIT_ATTENTION = (
    "attention.attention.query attention.attention.key attention.attention.value "
    "attention.output.dense "
)
# Each family's names for `_ROLES`.
_NAMES = {
    "bert": _BERT,
    "roberta": _BERT,
    "mpnet": "attention.attn.q attention.attn.k attention.attn.v attention.attn.o "
    "attention.LayerNorm intermediate.dense output.dense output.LayerNorm",
    "distilbert": "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    "vit": _VIT_ATTENTION + "layernorm_before intermediate.dense output.dense layernorm_after",
    "dinov2": _VIT_ATTENTION + "norm1 mlp.fc1 mlp.fc2 norm2",
}
_ACTIVATIONS = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}
_USUAL = {"position_embedding_type": "absolute", "use_swiglu_ffn": False, "is_decoder": False}
_UPPER_BLOCKS = 3


@dataclass(frozen=True)
class _AttentionBlock:
    place: int
    heads: int
    epsilon: float
    activation: str
    norm_first: bool
    bias: str | None

    def __call__(self, ops: Ops, x: Tensor) -> Tensor:
        def linear(x: Tensor, role: str) -> Tensor:
            return ops.linear(x, f"{self.place}.{role}")

        def attention(x: Tensor) -> Tensor:
            parts = [linear(x, role) for role in ("query", "key", "value")]
            return linear(ops.attend(parts, self.heads, self.bias), "mix")

        def feed(x: Tensor) -> Tensor:
            return linear(ops.activate(linear(x, "widen"), self.activation), "narrow")

        for half, role in ((attention, "attention_norm"), (feed, "feed_norm")):
            norm = partial(ops.norm, name=f"{self.place}.{role}", epsilon=self.epsilon)
            x = ops.add(x, half(norm(x))) if self.norm_first else norm(ops.add(x, half(x)))
        return x


def _blocks(
    family: str, config: dict[str, Any], tensors: Weights, weights: Weights, *, norm_first: bool
) -> list[Stage]:
    """Also copies their weights, under the names that they go by here."""
    activation = config.get("hidden_act") or config.get("activation", "gelu")
    unusual = {key: config[key] for key, usual in _USUAL.items() if config.get(key, usual) != usual}
    if unusual := unusual | ({} if activation in _ACTIVATIONS else {"activation": activation}):
        raise UnusableEncoder(
            f"is a kind of {family} that Fourfold can't build ({unusual}). Choose another, or "
            "name a folder with its ONNX export alone."
        )
    stack = "transformer.layer" if family == "distilbert" else "encoder.layer"
    depth = config.get("num_hidden_layers") or config["n_layers"]
    for place in range(depth):
        for role, name in zip(_ROLES, _NAMES[family].split(), strict=True):
            weights |= _layer(f"{place}.{role}", tensors, f"{stack}.{place}.{name}")
        for role, number in (("mix", 1), ("narrow", 2)) if family == "dinov2" else ():
            scale = tensors[f"{stack}.{place}.layer_scale{number}.lambda1"]
            weights[f"{place}.{role}.weight"] *= scale[:, None]
            weights[f"{place}.{role}.bias"] *= scale
    heads = config.get("num_attention_heads") or config["n_heads"]
    bias = "distances" if "distances" in weights else None
    return [
        _AttentionBlock(place, heads, _epsilon(config), _ACTIVATIONS[activation], norm_first, bias)
        for place in range(depth)
    ]


def _layer(name: str, tensors: Weights, stored: str) -> Weights:
    weight = tensors[f"{stored}.weight"]
    bias = tensors.get(f"{stored}.bias", np.zeros(len(weight), np.float32))
    return {f"{name}.weight": weight.copy(), f"{name}.bias": bias.copy()}


def _epsilon(config: dict[str, Any]) -> float:
    return float(config.get("layer_norm_eps", 1e-12))


def bert(family: str, checkpoint: ModelFiles) -> Architecture:
    config, tensors, window = checkpoint.config, checkpoint.tensors(family), text_window(checkpoint)
    skipped = config.get("pad_token_id", 1) + 1 if family in ("roberta", "mpnet") else 0
    positions = tensors["embeddings.position_embeddings.weight"][skipped:][:window]
    if (types := tensors.get("embeddings.token_type_embeddings.weight")) is not None:
        positions = positions + types[0]
    weights = {"words": tensors["embeddings.word_embeddings.weight"], "positions": positions}
    weights |= _layer("start", tensors, "embeddings.LayerNorm")
    if family == "mpnet":
        weights["distances"] = _by_distance(
            tensors["encoder.relative_attention_bias.weight"], window
        )

    def start(graph: OnnxOps, ids: Tensor) -> Tensor:
        x = graph.add(graph.look_up(ids, "words"), graph.leading("positions", [0], ids))
        return graph.norm(x, "start", _epsilon(config))

    def pool(ops: Ops, x: Tensor) -> Tensor:
        return ops.first(x) if pools_first_token(checkpoint) else ops.mean(x)

    blocks = _blocks(family, config, tensors, weights, norm_first=False)
    # The last blocks drop the wording for the topic, and many targets depend on the wording.
    upper, halfway = min(_UPPER_BLOCKS, len(blocks)), len(blocks) // 2
    return Architecture(weights, start, blocks, pool, upper, halfway)


def _by_distance(buckets: np.ndarray, window: int) -> np.ndarray:
    """MPNet's bias for each pair of places: a bucket a step up to 8, then ever wider up to 128."""
    ahead = np.arange(window) - np.arange(window)[:, None]
    steps = np.abs(ahead)
    far = 8 + np.searchsorted([12, 16, 23, 32, 46, 64, 91], steps, side="right")
    return buckets[16 * (ahead > 0) + np.where(steps < 8, steps, far)].transpose(2, 0, 1)[None]


def vision_transformer(family: str, checkpoint: ModelFiles) -> Architecture:
    config, tensors = checkpoint.config, checkpoint.tensors(family)
    reading, patch = image_reading(checkpoint), config["patch_size"]
    positions = tensors["embeddings.position_embeddings"][0]
    weights = {
        "first": tensors["embeddings.cls_token"] + positions[0],
        "positions": _regridded(positions[1:], reading.side // patch),
        **_layer("patches", tensors, "embeddings.patch_embeddings.projection"),
        **_layer("end", tensors, "layernorm"),
    }

    def start(graph: OnnxOps, pixels: Tensor) -> Tensor:
        x = graph.maps(pixels, reading.mean, reading.deviation)
        x = graph.node("Conv", x, *graph.layer("patches"), strides=[patch] * 2)
        x = graph.node("Transpose", graph.node("Reshape", x, [0, 0, -1]), perm=[0, 2, 1])
        rows = graph.node("Concat", graph.node("Shape", x, end=1), [1, 1], axis=0)
        first = graph.node("Expand", graph.constant("first"), rows)
        return graph.node("Concat", first, graph.add(x, graph.constant("positions")), axis=1)

    def pool(ops: Ops, x: Tensor) -> Tensor:
        x = ops.norm(x, "end", _epsilon(config))
        return ops.join([ops.first(x), ops.mean(x)])

    blocks = _blocks(family, config, tensors, weights, norm_first=True)
    return Architecture(weights, start, blocks, pool, min(_UPPER_BLOCKS, len(blocks)))


def _regridded(positions: np.ndarray, side: int) -> np.ndarray:
    """A square grid's vectors for another grid, by the cubic (a = -0.75) that PyTorch uses."""
    before = round(len(positions) ** 0.5)
    centres = (np.arange(side) + 0.5) * before / side - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    gaps = np.abs(taps - centres[:, None])
    near, far = (1.25 * gaps - 2.25) * gaps**2 + 1, -0.75 * (gaps - 1) * (gaps - 2) ** 2
    shares, grid = np.where(gaps <= 1, near, far), positions.reshape(before, before, -1)
    for _ in range(2):  # down, then across
        grid = (grid[taps.clip(0, before - 1)] * shares[..., None, None]).sum(1).swapaxes(0, 1)
    return grid.reshape(side * side, -1).astype(np.float32)
