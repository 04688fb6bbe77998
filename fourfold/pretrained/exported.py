"""An encoder of any architecture, from the ONNX file that `optimum` or its publisher exported."""

import onnx
from google.protobuf.message import DecodeError
from onnx import helper
from onnx.external_data_helper import uses_external_data

from .checkpoint import ModelFiles, UnusableEncoder
from .graph import OnnxOps
from .reading import image_reading, pools_first_token

_FILLED = {"attention_mask": 1, "token_type_ids": 0}
_POOLED = ("sentence_embedding", "image_embeds", "text_embeds")


def exported_graph(checkpoint: ModelFiles, kind: str) -> onnx.ModelProto:
    """The file's own graph, between the input and the output that every encoder here has."""
    try:
        theirs = onnx.load_from_string((checkpoint.folder / checkpoint.weights_file).read_bytes())
    except DecodeError:
        raise UnusableEncoder(f"has a damaged {checkpoint.weights_file}. Copy it again.") from None
    if any(map(uses_external_data, theirs.graph.initializer)):
        raise UnusableEncoder("keeps its weights outside its ONNX file. Export it as one file.")
    opset = max((each.version for each in theirs.opset_import if not each.domain), default=0)
    if opset < 11:
        raise UnusableEncoder(f"has ONNX opset {opset}. Export it with opset 11 or later.")

    before = OnnxOps({}, int8=False, prefix="before_")
    for given in theirs.graph.input:
        value = before.node("Cast", _input(before, given.name, checkpoint, kind), to=_type(given))
        before.rename(value, given.name)
    after = OnnxOps({}, int8=False, prefix="after_")
    ours = after.model(kind, _vector(after, theirs.graph, checkpoint, kind)).graph
    start = before.model(kind, "").graph
    graph = helper.make_graph(
        [*start.node, *theirs.graph.node, *ours.node],
        "encoder",
        ours.input,
        ours.output,
        [*start.initializer, *theirs.graph.initializer, *ours.initializer],
    )
    return helper.make_model(
        graph,
        opset_imports=theirs.opset_import,
        ir_version=theirs.ir_version,
        functions=theirs.functions,
    )


def _type(value: onnx.ValueInfoProto) -> int:
    return value.type.tensor_type.elem_type


def _input(graph: OnnxOps, name: str, checkpoint: ModelFiles, kind: str) -> str:
    if (kind, name) == ("image", "pixel_values"):
        reading = image_reading(checkpoint)
        return graph.maps(kind, reading.mean, reading.deviation)
    if (kind, name) == ("text", "input_ids"):
        return kind
    if kind == "text" and name in _FILLED:
        return graph.node("Expand", _FILLED[name], graph.node("Shape", kind))
    raise UnusableEncoder(f"takes the input {name!r}, so it is no {kind} encoder. Choose another.")


def _vector(graph: OnnxOps, theirs: onnx.GraphProto, checkpoint: ModelFiles, kind: str) -> str:
    outputs = {value.name: value for value in theirs.output}
    output = next((outputs[name] for name in _POOLED if name in outputs), theirs.output[0])
    x = graph.node("Cast", output.name, to=onnx.TensorProto.FLOAT)
    if (rank := len(output.type.tensor_type.shape.dim)) != 3:
        return graph.mean_of_maps(x) if rank == 4 else x
    mean = graph.mean_of_maps(graph.node("Transpose", x, perm=[0, 2, 1]))
    if kind == "image":
        return graph.join([graph.first(x), mean])
    return graph.first(x) if pools_first_token(checkpoint) else mean
