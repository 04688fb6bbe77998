import numpy as np
import pytest

from fourfold.model.member import OnnxMember

NETWORKS = [
    ("RNN", {"cell": "simple", "activation": "relu", "pooling": "last"}),
    ("RNN", {"cell": "simple", "bidirectional": True, "units": [5, 3], "pooling": "last"}),
    ("GRU", {"cell": "gru", "pooling": "max", "wide": True}),
    ("GRU", {"cell": "gru", "activation": "relu", "bidirectional": True, "pooling": "last"}),
    ("LSTM", {"cell": "lstm", "bidirectional": True, "units": [5, 3], "pooling": "mean"}),
    ("LSTM", {"cell": "lstm", "activation": "sigmoid", "pooling": "last"}),
    ("Loop", {"cell": "simple", "activation": "silu"}),
]


@pytest.mark.parametrize(("operator", "settings"), NETWORKS)
def test_onnx_recurs_as_keras_does(operator, settings, tmp_path):
    import onnx
    from made_examples import inputs_of, made, network_for

    from fourfold.training.onnx_file import as_onnx

    layout, examples = made("rnn", "multiclass", rows=20)
    settings = {"kind": "rnn", "embedding": 4, "units": 6} | settings
    built, random = network_for(settings, {}, layout, examples), np.random.default_rng(0)
    model = built.model
    model.set_weights([random.normal(0, 0.5, weights.shape) for weights in model.get_weights()])
    (path := tmp_path / "model.onnx").write_bytes(as_onnx(built))

    onnx.checker.check_model(exported := onnx.load(path))
    assert operator in {node.op_type for node in exported.graph.node}
    inputs, network = inputs_of(model, examples), OnnxMember(path)
    expected = model(inputs).numpy()
    np.testing.assert_allclose(network(inputs), expected, atol=1e-5)
    assert not inputs["tokens"][3].any()
    empty = network({name: ids[3:4] for name, ids in inputs.items()})
    np.testing.assert_allclose(empty, expected[3:4], atol=1e-5)
