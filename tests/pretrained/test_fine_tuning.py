import numpy as np
import pytest
from probes import TEXTS, pictures

from fourfold.pretrained.architecture import through
from fourfold.pretrained.building import architecture_of, build, graph_of
from fourfold.pretrained.embedder import Runner
from fourfold.pretrained.hub import fetch
from fourfold.training.runtime import load_tensorflow


@pytest.mark.parametrize(
    ("family", "kind"),
    [("xlm-roberta", "text"), ("mpnet", "text"), ("dinov2", "image"), ("resnet", "image")],
)
def test_tensorflow_trains_the_very_function_that_ships(tiny, family, kind):
    load_tensorflow()
    from fourfold.training.tuning_ops import TensorFlowOps, Variables, padded

    checkpoint, cells = fetch(family, tiny), TEXTS if kind == "text" else pictures()
    architecture, frozen = architecture_of(checkpoint, kind), build(checkpoint, kind, [])
    lower = Runner(
        graph_of(architecture, kind, int8=False, stages=architecture.lower), frozen.about
    )
    states, mask = padded([lower(frozen.cut(cell))[0] for cell in cells])
    ops = TensorFlowOps(Variables(architecture.weights), mask)
    vectors = through(architecture.upper, ops, states).numpy()
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    last = frozen(cells)[:, : vectors.shape[1]]
    np.testing.assert_allclose(vectors, last / np.linalg.norm(last, axis=1)[:, None], atol=1e-5)
