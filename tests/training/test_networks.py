"""Each family's variations, and the files that a trained network is saved as."""

import numpy as np
import pytest
from made_examples import fit_for, inputs_of, layout_for, made, network_for, trained

from fourfold.core.errors import SettingError
from fourfold.data.examples import Examples
from fourfold.model.member import OnnxMember

CHURN = layout_for("binary", features=12, numbers=6)
HOUSES = layout_for("regression", features=8, numbers=8)
REVIEWS = layout_for("binary", arrays={"tokens": 10_000})
CLOTHES = layout_for("multiclass", 10, arrays={"pixels": (28, 28, 1)})
WIDE = {"kind": "wide_deep", "layers": 2, "units": 30}
CNN = {"kind": "cnn", "filters": 32, "units": [300, 100]}
SOME_ROWS = Examples({}, [np.zeros(100, np.int32)])


@pytest.mark.parametrize(
    ("model", "layout", "count"),
    [
        ({"kind": "ann", "layers": 2, "units": 6}, CHURN, 127),
        ({"kind": "rnn", "embedding": 128, "units": 128}, REVIEWS, 1_313_025),
        (WIDE, HOUSES, 1_239),
        (WIDE | {"wide": False}, HOUSES, 1_239 - 8),
        (WIDE | {"join_first_layer": True}, HOUSES, 1_239 + 30),
        (CNN, CLOTHES, 1_654_130),
        (CNN | {"pool_size": 1}, CLOTHES, 6_521_330),
        (CNN | {"filters": []}, CLOTHES, 266_610),
        (CNN | {"kernel_size": 5, "stride": 2, "padding": "same"}, CLOTHES, 502_642),
    ],
)
def test_parameter_counts(model, layout, count):
    assert network_for(model, {}, layout, SOME_ROWS).model.count_params() == count


def test_networks_with_other_constants_share_no_compiled_code():
    layout, sizes = layout_for("binary", features=200, numbers=200), (4000, 4001, 8000)
    tables = [Examples({"features": np.ones((n, 200), "f")}, [np.zeros(n, "i")]) for n in sizes]
    small, alike, large = (network_for({"kind": "ann"}, {}, layout, each) for each in tables)
    assert small.model.count_params() == large.model.count_params()
    assert small.architecture == alike.architecture != large.architecture


@pytest.mark.parametrize(
    ("model", "train", "layout", "message"),
    [
        (CNN | {"kernel_size": 29}, {}, CLOTHES, "model.kernel_size is 29.*28 or less"),
        (CNN | {"filters": [4] * 5}, {}, CLOTHES, "at convolution 4.*fewer filters"),
        ({"kind": "ann", "units": 16_384}, {}, CHURN, "model.units makes 268,435,456 weights"),
        ({"kind": "ann", "units": 5000, "layers": 64}, {}, CHURN, "fewer units or layers"),
        (WIDE, {"class_weights": "balanced"}, HOUSES, "train.class_weights needs classes"),
        (WIDE, {"augment": ["shift"]}, HOUSES, "train.augment changes images"),
    ],
)
def test_impossible_settings_name_the_fix(model, train, layout, message):
    with pytest.raises(SettingError, match=message):
        network_for(model, train, layout, SOME_ROWS)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        ({"kind": "ann"}, "multiclass"),
        ({"kind": "wide_deep"}, "binary"),
        ({"kind": "ann", "units": 300}, "binary"),  # a matrix that passes the converter by
        ({"kind": "rnn"}, "regression"),
        ({"kind": "rnn", "cell": "lstm", "bidirectional": True, "wide": True}, "multiclass"),
        ({"kind": "cnn"}, "binary"),
    ],
    ids=str,
)
def test_a_network_learns_and_every_format_agrees(model, task, tmp_path):
    import keras

    from fourfold.training.finishing import finish
    from fourfold.training.keras_file import save_keras
    from fourfold.training.onnx_file import as_onnx

    layout, examples = made(model["kind"], task, rows=200, ngrams="wide" in model)
    _, unseen = made(model["kind"], task, rows=60, seed=1, ngrams="wide" in model)
    fit = trained(fit_for(model, {"epochs": 12}, layout, examples, unseen))
    save_keras(fit.network.model, tmp_path / "model.keras")
    (tmp_path / "model.onnx").write_bytes(as_onnx(fit.network))

    loaded = keras.saving.load_model(tmp_path / "model.keras")
    outputs = loaded(inputs_of(loaded, unseen)).numpy()
    guesses = outputs.argmax(1) if task == "multiclass" else outputs[:, 0].round()
    assert (guesses == unseen.truths[0]).mean() > 0.65
    onnx = OnnxMember(tmp_path / "model.onnx")
    np.testing.assert_allclose(onnx(unseen.inputs), outputs, atol=2e-5)
    np.testing.assert_allclose(finish(fit, unseen), outputs, atol=2e-5)

    if model["kind"] == "rnn":  # a text's neighbours only change how much padding it gets
        for row in range(8):
            width = max(1, np.count_nonzero(unseen.inputs["tokens"][row]))
            alone = {name: ids[row : row + 1, :width] for name, ids in unseen.inputs.items()}
            np.testing.assert_allclose(onnx(alone)[0], outputs[row], atol=2e-5)
