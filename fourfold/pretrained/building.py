"""From a publisher's files to an `Embedder`."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .architecture import Architecture, Stage, through
from .checkpoint import (
    NOTICES,
    SAFETENSORS,
    TOKENIZER,
    ModelFiles,
    UnusableEncoder,
    fitting_together,
)
from .embedder import GRAPH, About, Embedder
from .exported import exported_graph
from .families import FAMILIES, family_of
from .graph import OnnxOps
from .reading import input_size
from .store import vectors_kept_in

# Of the vectors' spread. The encoders that `add` chooses stay near 0.1, which costs no accuracy
# that can be measured. RoBERTa, some of whose states are huge, is at 0.4.
_MOST_INT8_ERROR = 0.15


def architecture_of(checkpoint: ModelFiles, kind: str) -> Architecture | None:
    """None for an ONNX export."""
    if checkpoint.weights_file != SAFETENSORS:
        return None
    reads, make = FAMILIES[family_of(checkpoint.config)]
    if reads != kind:
        raise UnusableEncoder(f"reads {reads}s, not {kind}s. Name it as `{reads}`.")
    with fitting_together():
        return make(checkpoint)


def graph_of(
    architecture: Architecture, kind: str, *, int8: bool, stages: Sequence[Stage] | None = None
) -> bytes:
    """To the vector, or only through `stages`."""
    graph = OnnxOps(architecture.weights, int8=int8)
    start, blocks = architecture.start(graph, kind), architecture.blocks
    if stages is not None:
        return graph.model(kind, through(stages, graph, start)).SerializeToString()
    output = through([*blocks, architecture.pool], graph, start)
    if architecture.halfway:
        # Asking for the same nodes again adds none, so these blocks run once.
        early = graph.mean(through(blocks[: architecture.halfway], graph, start))
        output = graph.join([graph.node("LpNormalization", each) for each in (output, early)])
    return graph.model(kind, output).SerializeToString()


def build(
    checkpoint: ModelFiles, kind: str, sample: Sequence[Any], tuned: Architecture | None = None
) -> Embedder:
    """In int8, unless that moves the vectors of the `sample` cells too far."""
    with fitting_together(), vectors_kept_in(None):
        if not (architecture := tuned or architecture_of(checkpoint, kind)):
            graph = exported_graph(checkpoint, kind).SerializeToString()
            return _embedder(checkpoint, kind, graph, "as exported")
        graphs = [graph_of(architecture, kind, int8=int8) for int8 in (False, True)]
        chosen = _embedder(checkpoint, kind, graphs[0], "float32")
        if graphs[1] != graphs[0]:  # convolutions stay as they are
            quick = _embedder(checkpoint, kind, graphs[1], "int8")
            chosen = quick if _is_close(quick(sample), chosen(sample)) else chosen
        chosen.about = replace(chosen.about, fine_tuned=bool(tuned))
        return chosen


def _is_close(vectors: np.ndarray, exact: np.ndarray) -> bool:
    """A shift that all vectors share is no error, since the model learns from shifted ones."""
    return len(exact) > 1 and bool(
        (vectors - exact).var(axis=0).sum() < _MOST_INT8_ERROR**2 * exact.var(axis=0).sum()
    )


def _embedder(checkpoint: ModelFiles, kind: str, graph: bytes, precision: str) -> Embedder:
    notices = (checkpoint.folder / name for name in NOTICES)
    files = {GRAPH: graph} | {path.name: path.read_bytes() for path in notices if path.is_file()}
    if kind == "text":
        files[TOKENIZER] = _tokenizer(checkpoint)
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    size = input_size(checkpoint, kind)
    about = About(kind, checkpoint.name, checkpoint.licence, size, 0, precision, digests)
    embedder = Embedder(about, files.__getitem__)
    trial = embedder.cut("a" if kind == "text" else np.zeros((1, 1, 1), np.uint8))
    _, width = embedder.runner(trial).shape
    embedder.about = replace(about, width=width)
    return embedder


def _tokenizer(checkpoint: ModelFiles) -> bytes:
    if not (stored := checkpoint.json(TOKENIZER)):
        raise UnusableEncoder(
            f"has no {TOKENIZER}. `AutoTokenizer.save_pretrained` in transformers writes one."
        )
    whole = stored | {"truncation": None, "padding": None}
    return json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode()
