# ruff: noqa: E501
import jsonschema
import pytest
from fourfold.cli.init import EXAMPLES, example_params
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from fourfold.core.errors import FourfoldError
from fourfold.params.loading import dask_scheduler, load_params
from fourfold.params.schema import params_schema

CLEAN = """\
pipelines:
  ann:
    data: {path: a.csv, target: y}
    model:
      kind: ann
      units: 8
    train:
      optimizer: adam
      learning_rate: 0.001
      epochs: 100
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "params.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_params(tmp_path)

    return load


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "---\n" + CLEAN + "...\n",
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("100", '"100"'),
        CLEAN.replace("100", "1e2"),
        CLEAN.replace("adam", "Adam").replace("kind: ann", "kind: ANN"),
        CLEAN + "      batch_size: Auto\n      seed:\n    encode:\n    tune: {}\nschedules:\n",
        "x-base: &base {epochs: 100}\n" + CLEAN.replace("epochs: 100", "<<: *base"),
    ],
)
def test_other_spellings_mean_the_same(load, text):
    assert load(text) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epochs", "epoch", ":10: pipelines.ann.train.epoch is not a setting. Did you mean 'epochs'?"),
        ("units", "unit", ":6: pipelines.ann.model.unit is not a setting. Did you mean 'units'?"),
        ("units", "filters", "It belongs under a `model` of kind cnn."),
        ("      epochs", "    epochs", ":10: pipelines.ann.epochs is not a setting. It belongs under `train`."),
        ("    train", "    trian", ":7: pipelines.ann.trian is not a setting. Did you mean 'train'?"),
        ("pipelines", "pipeline", ":1: pipeline is not a setting. Did you mean 'pipelines'?"),
        ("adam", "adma", ":8: pipelines.ann.train.optimizer can't be 'adma'. Did you mean 'adam'?"),
        ("kind: ann", "kind: cnnn", ":5: pipelines.ann.model.kind can't be 'cnnn'. Did you mean 'cnn'?"),
        ("      kind: ann\n", "", ":4: pipelines.ann.model.kind is missing. Choose from 'ann',"),
        ("path: a.csv, ", "", ":3: pipelines.ann.data.path is missing."),
        ("100", "many", ":10: pipelines.ann.train.epochs is 'many', but must be a whole number."),
        ("100", "2.5", "epochs is 2.5, but must be a whole number."),
        ("100", "true", "epochs is True, but must be a whole number."),
        ("100", "0", "epochs is 0, but must be greater than or equal to 1."),
        ("100", "1,000", "Write a number without commas"),
        ("0.001", "0,001", "Write a number without commas"),
        ("0.001", ".nan", "but must be a finite number."),
        ("units: 8", "units: [8, x]", ":6: pipelines.ann.model.units[1] is 'x'"),
        ("units: 8", "units: [8]\n      layers: 2", ":7: pipelines.ann.model.layers is 2, but units lists 1"),
        ("target: y", "target:y", "Write `key: value`, with a space after the colon."),
        ("      epochs", "\tepochs", ":10: there is a tab."),
        ("epochs: 100", "epochs:\xa0100", ":10: there is a non-breaking space"),
        ("pipelines:", "```yaml\npipelines:", ":1: there is a Markdown fence"),
        ("epochs: 100", "optimizer: sgd", ':10: found duplicate key "optimizer". Keep one'),
        ("y}", "y", "params.yaml:4: expected ',' or '}'"),
        ("  ann:", "  my model:", ":2: pipelines.my model is no valid name."),
        ("  ann:", "  ../up:", "is no valid name."),
        ("100\n", "100\n    split: {test: 20}", "For 20%, write 0.2."),
        ("100\n", "100\n    split: {test: 20%}", "Write 0.2."),
        ("100\n", "100\n    split: {test: 0.9}", ":11: pipelines.ann.split.test and split.validation add"),
        ("100\n", "100\n    tune: {space: {model: {unit: [1]}}}", ":11: pipelines.ann.tune.space.model.unit is not"),
        ("100\n", "100\n  other:\n", ":11: pipelines.other is empty"),
        ("100\n", "100\ndatasets: {chrun: a.csv}", ":11: datasets.chrun is unknown. Did you mean 'churn'?"),
        ("100\n", "100\nschedules: {a: {retrain: anm, every: 1h}}", "no pipeline. Did you mean 'ann'?"),
        ("100\n", "100\nschedules: {a: {retrain: ann, evry: 1h}}", "Did you mean 'every'?"),
        ("100\n", "100\nschedules: {a: {retrain: ann, every: 60}}", "a number and a unit"),
        ("100\n", "100\nschedules: {a: {retrain: ann, every: 1 month}}", "a number and a unit"),
        ("100\n", "100\nschedules: {a: {retrain: ann, cron: 0 25 * * *}}", "has a bad hour"),
        ("100\n", "100\nschedules: {a: {retrain: ann, cron: */5 * * * *}}", "Put quotes around"),
        ("100\n", "100\nschedules: {a: {score: ann, every: 1h}}", "needs `inputs`"),
        ("100\n", "100\nschedules: {a: {retrain: ann, every: 1h, timezone: europe/paris}}", "'Europe/Paris'?"),
    ],
)  # fmt: skip
def test_a_mistake_names_its_line_and_fix(load, old, new, message):
    with pytest.raises(FourfoldError) as refusal:
        load(CLEAN.replace(old, new))
    assert message in str(refusal.value).splitlines()[0]


def test_a_file_in_another_encoding_is_refused_by_line(load):
    with pytest.raises(FourfoldError, match=":11: this is not UTF-8"):
        load((CLEAN + "# café").encode("cp1252"))


ANCHOR_BOMB = "x-0: &a0 [1]\n" + "".join(
    f"x-{level}: &a{level} [{f'*a{level - 1}, ' * 9}]\n" for level in range(1, 12)
)


@pytest.mark.parametrize(
    "text",
    ["#" * 1_000_001, ANCHOR_BOMB, "a: " + "[" * 40 + "]" * 40, "a: " + "[" * 600, "a: &a [*a]"],
    ids=["long", "anchors", "deep", "very deep", "circular"],
)
def test_a_file_past_the_limits_is_refused(load, text):
    with pytest.raises(FourfoldError, match=r"1,000,000 bytes|30 levels"):
        load(text)


def test_labels_that_yaml_reads_as_numbers_are_keys(load):
    params = load(CLEAN + "      class_weights: {0: 1, 1: 5}\n")
    assert params.pipelines["ann"].train.class_weights == {"0": 1, "1": 5}


@settings(
    derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 12),
    st.text(" \n\t:-[]{},&*!#'\"|>?%01ea~", max_size=5),
)
def test_any_slip_of_the_keyboard_loads_or_names_the_file(load, start, length, typed):
    try:
        load(CLEAN[:start] + typed + CLEAN[start + length :])
    except FourfoldError as error:
        assert str(error).startswith("params.yaml")


def test_the_environment_overrides_the_dask_scheduler(load, tmp_path, monkeypatch):
    load(CLEAN + "dask: {scheduler: 'tcp://a:1'}")
    assert dask_scheduler(tmp_path) == "tcp://a:1"
    monkeypatch.setenv("FOURFOLD_DASK_SCHEDULER", "tcp://b:2")
    assert dask_scheduler(tmp_path) == "tcp://b:2"


def schema_accepts(text):
    validator = jsonschema.Draft202012Validator(params_schema())
    return validator.is_valid(YAML(typ="safe").load(text))


@pytest.mark.parametrize("example", EXAMPLES)
def test_examples_suit_both_the_loader_and_the_schema(load, example):
    assert bool(load(example_params(example)).pipelines) == (example != "empty")
    assert schema_accepts(example_params(example))


def test_the_schema_takes_short_forms_and_refuses_mistakes():
    assert schema_accepts(CLEAN.replace("100", "auto").replace("y}", "2024, drop: id}"))
    assert schema_accepts(CLEAN + "    tune: auto\n    export: {formats: litert}\nx-mine: 1")
    assert not schema_accepts(CLEAN.replace("epochs", "epoch"))
    assert not schema_accepts(CLEAN.replace("100", "many"))
    assert not schema_accepts(CLEAN + "      seed: auto")


def test_an_address_for_a_path_is_explained_without_its_password(load):
    with pytest.raises(FourfoldError, match=r"data\.path is an address.*fourfold add") as caught:
        load(CLEAN.replace("a.csv", "'postgresql://ann:hunter2@127.0.0.1/shop'"))
    assert "hunter2" not in str(caught.value)
