"""A body of the user's own: training, search, export, reruns and errors."""

import json
import sys

import numpy as np
import pytest
from fourfold.tasks.graph import PIN
from fourfold.tasks.machinery.runner import run_stage
from made_examples import fit_for, inputs_of, made, network_for, trained
from small_pipelines import build, customers

import fourfold
from fourfold.core.errors import FourfoldError, SettingError
from fourfold.data.folds import Fold
from fourfold.data.ingestion import ingest
from fourfold.model.member import OnnxMember
from fourfold.params.candidates import apply_candidate, check_space
from fourfold.params.data import DataSettings
from fourfold.params.model import CustomSettings
from fourfold.params.train import TrainSettings
from fourfold.params.tune import TuneSettings
from fourfold.training.keras_file import is_stock
from fourfold.training.onnx_file import as_onnx
from fourfold.training.own_body import minding
from fourfold.training.search.jobs import Job

pytestmark = pytest.mark.xdist_group("custom")
LAYOUT, EXAMPLES = made("ann")
BLOCKS = """\
import keras

class Gate(keras.layers.Layer):
    def __init__(self, width):
        super().__init__()
        self.value, self.gate = keras.layers.Dense(width, "gelu"), keras.layers.Dense(width)

    def call(self, x):
        return self.value(x) * keras.ops.sigmoid(self.gate(x))
"""
MINE = """\
from blocks import Gate

def body(inputs, settings):
    return Gate(settings["width"])(inputs["features"])
"""


def own(*lines, **settings):
    head = "from keras import layers, ops\ndef body(inputs, settings):\n"
    code = {"mine.py": head + "".join(f"    {line}\n" for line in lines)}
    return {"kind": "custom", "body": "mine.py:body", "code": code, "settings": settings}


def test_a_pipeline_ships_without_the_code_and_notices_an_edit(tmp_path):
    (tmp_path / "nets").mkdir()
    (tmp_path / "nets" / "blocks.py").write_text(BLOCKS)
    (tmp_path / "nets" / "mine.py").write_text(MINE)
    model = {"kind": "custom", "body": "nets/mine.py:body", "settings": {"width": 8}}
    paths = build(tmp_path, frame := customers(400), model=model)
    assert "blocks" not in sys.modules
    assert "custom network" in paths.report.read_text()
    assert not any(b"Gate(" in path.read_bytes() for path in paths.bundle.iterdir())
    assert not (paths.bundle / "model.keras").exists()

    def settings():
        files = [tmp_path / PIN, *paths.config("tune").parent.iterdir(), paths.tuned]
        return {path.name: path.read_bytes() for path in files}

    before = settings()
    (tmp_path / "nets" / "blocks.py").write_text(BLOCKS.replace("sigmoid", "tanh"))
    for step in ("versions", "configure", "tune"):
        run_stage(tmp_path, step, "model")
    changed = {name for name, content in settings().items() if content != before[name]}
    assert changed == {PIN, paths.config("tune").name, paths.tuned.name}

    (tmp_path / "nets").rename(tmp_path / "gone")
    assert (fourfold.load(paths.bundle).predict(frame)["prediction"] == frame["left"]).mean() > 0.85
    with pytest.raises(FourfoldError, match=r"params.yaml:1: .*'nets/mine.py', which doesn't"):
        run_stage(tmp_path, "configure", "model")


def test_an_edit_of_a_bare_operation_gets_new_steps_and_a_seed_repeats():
    def outputs(factor):
        model = own(f"return layers.Dense(4)(layers.Dropout(0.2)(inputs['features'] * {factor}))")
        fit = trained(fit_for(model, {"epochs": 2}, LAYOUT, EXAMPLES))
        assert fit.steps.fused
        assert is_stock(fit.network.model)
        return fit.progress.history[-1]["loss"]

    assert outputs(1) == outputs(1) != outputs(3)


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("rnn", "layers.GlobalMaxPooling1D()(layers.Conv1D(4, 3)(inputs['tokens']))"),
        ("rnn", "layers.GRU(4)(inputs['tokens'])"),
        ("cnn", "layers.Flatten()(layers.Conv2D(2, 3)(inputs['pixels']))"),
        ("ann", "layers.Lambda(lambda x: ops.log1p(ops.expm1(x)))(inputs['categories'])"),
    ],
)
def test_each_input_can_be_read_and_exported(tmp_path, kind, line):
    layout, examples = made(kind)
    network = network_for(own(f"return {line}"), {}, layout, examples)
    (path := tmp_path / "model.onnx").write_bytes(as_onnx(network))
    member, inputs = OnnxMember(path), inputs_of(network.model, examples)
    expected = np.asarray(network.model(inputs))
    np.testing.assert_allclose(member(inputs), expected, atol=1e-5)
    assert is_stock(network.model) == (kind != "ann")
    if kind == "rnn":  # an empty text, with none of the others' padding
        np.testing.assert_allclose(
            member({"tokens": inputs["tokens"][3:4, :1]}), expected[3:4], 1e-4
        )


def test_arrays_of_pictures_stay_pictures(tmp_path):
    pictures = np.random.default_rng(0).integers(256, size=(40, 6, 6), dtype=np.uint8)
    np.savez(tmp_path / "rows.npz", x=pictures, y=np.arange(40) % 2)
    found = ingest(
        tmp_path, DataSettings(path="rows.npz"), CustomSettings.needs, {}, tmp_path / "out"
    )
    assert [column.type for column in found.columns] == ["image"]


def test_a_search_varies_its_settings():
    model = CustomSettings(**own("return layers.Dense(settings['width'])(inputs['features'])", a=1))
    tune = TuneSettings(space={"model": {"settings": {"width": [2, 5]}}})
    check_space(model, TrainSettings(), tune)
    wider, train = apply_candidate(model, TrainSettings(patience=0), {"model.settings.width": 5})
    assert wider.settings == {"a": 1, "width": 5}
    folds = [Fold(LAYOUT, EXAMPLES, None, EXAMPLES)]
    [outcome] = Job(wider, train, [1], "log_loss", 70).validate(folds)
    assert (outcome.status, outcome.parameters) == ("complete", 5 * 5 + 6)
    assert "def body" not in json.dumps(outcome.settings)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (
            "return inputs['pixels']",
            r"line 3, in body\n +return inputs\['pixels'\].*features \(None, 4",
        ),
        ("return layers.Conv2D(2, 3)(inputs['features'])", r"line 3, in body.*incompatible"),
        ("raise SystemExit", "line 3"),
        ("layers.Dense(2)(inputs['features'])", "returns nothing"),
        ("return inputs['features'][:, :, None]", "Flatten"),
        ("return inputs['features'] - ops.mean(inputs['features'], 0)", "one batch to another"),
        ("return ops.log(inputs['features'] - 9)", "aren't finite"),
        ("return ops.erfinv(ops.tanh(inputs['features']) / 2)", "Erfinv, which ONNX lacks"),
    ],
)
def test_an_error_is_told_in_the_users_terms(line, words):
    with (
        pytest.raises(SettingError, match=f"(?s){words}") as caught,
        minding(network_for(own(line), {}, LAYOUT, EXAMPLES)),
    ):
        pass
    assert "site-packages" not in str(caught.value)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"body": "mine.py"}, "must be FILE:FUNCTION"),
        ({"body": "mine.py:body", "units": 8}, "under `settings`"),
        ({"body": "mine.py:body", "width": 8}, "under `settings`"),
        ({"body": "mine.py:body"}, r'(?s)"mine.py", line 2.*SyntaxError'),
    ],
)
def test_mistakes_in_the_settings(tmp_path, model, words):
    (tmp_path / "mine.py").write_text("import keras\ndef body(inputs, settings)\n")
    with pytest.raises(FourfoldError, match=words):
        build(tmp_path, customers(30), steps=["configure"], model={"kind": "custom", **model})
