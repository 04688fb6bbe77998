import numpy as np
import pytest
from onnx import TensorProto, helper

from fourfold.core.sessions import open_session
from fourfold.training.onnx_einsum import DOMAIN, expand_einsums

SIZES = dict(zip("abcde", range(2, 7), strict=True))


@pytest.mark.parametrize(
    ("equation", "is_plain"),
    [
        ("ab,bc->abc", True),
        ("ab,cb->acb", True),
        ("abc,bcd->abd", True),
        ("abc,bc->ab", True),
        ("ab,bc->ac", False),
        ("abc,cb->abc", False),
        ("abcd,aecd->aceb", False),
    ],
)
def test_the_plain_nodes_give_numpys_answer(equation, is_plain):
    terms, random = equation.split("->")[0].split(","), np.random.default_rng(0)
    feed = {
        name: random.random([SIZES[axis] for axis in term], np.float32)
        for name, term in zip("xy", terms, strict=True)
    }
    x, y, z = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xyz")
    node = helper.make_node("Contraction", ["x", "y"], ["z"], domain=DOMAIN, equation=equation)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(DOMAIN, 1)]
    model = helper.make_model(
        helper.make_graph([node], "graph", [x, y], [z]), opset_imports=opsets, ir_version=9
    )
    expand_einsums(model)
    assert all(each.op_type != "Einsum" for each in model.graph.node) == is_plain
    [found] = open_session(model.SerializeToString()).run(None, feed)
    np.testing.assert_allclose(found, np.einsum(equation, *feed.values()), rtol=1e-5)
