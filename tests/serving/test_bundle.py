import shutil
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.export import export
from served import FAMILIES, PEOPLE, edit_bundle

import fourfold
from fourfold.core.disk import read_json, write_json
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.core.wording import code_span
from fourfold.model.manifest import Manifest


def copy_of(project, name, root, **settings):
    theirs, paths = PipelinePaths(project, name), PipelinePaths(root, name)
    shutil.copytree(theirs.processed, paths.processed)
    shutil.copytree(theirs.artifacts, paths.artifacts, ignore=shutil.ignore_patterns("bundle"))
    write_json(paths.config("export"), read_json(paths.config("export")) | {"export": settings})
    return paths


def content_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("family", FAMILIES)
def test_export_gives_the_same_bytes_in_another_folder(family, trained_project, bundles, tmp_path):
    export(paths := copy_of(trained_project, family, tmp_path))
    assert content_of(paths.bundle) == content_of(bundles[family])


def test_a_bundle_says_where_it_came_from(bundles):
    provenance = Manifest.open(bundles["table"]).provenance
    assert provenance["params"]["data"]["target"] == "left"
    assert {"fourfold", "keras", "tensorflow", "onnxruntime"} <= set(provenance["versions"])
    card = (bundles["table"] / "model_card.md").read_text()
    accuracy = read_json(bundles["table"] / "metrics.json")["test"]["accuracy"]
    assert provenance["data_hash"] in card
    assert f"| accuracy | {accuracy:.3f} |" in card
    assert "| `age` | number | 18 to 79 |" in card


def test_a_bundle_holds_no_row_and_no_local_path(bundles, trained_project):
    content = b"".join(content_of(bundles["texts"]).values())
    messages = pd.read_csv(trained_project / "data" / "raw" / "texts.csv")["message"]
    assert not [text for text in [*messages, str(trained_project)] if text.encode() in content]


def test_a_users_text_stays_text_in_the_card():
    assert code_span("![x](y)\n# z") == "`![x](y) # z`"
    assert code_span("a` <b> ``") == "``` a` <b> `` ```"


@pytest.mark.parametrize("fault", [0.001, np.nan])
def test_export_fails_if_onnx_and_keras_differ(fault, trained_project, tmp_path):
    paths = copy_of(trained_project, "table", tmp_path)
    keras_outputs = np.load(paths.network / "probe.npy")
    keras_outputs[-1] += fault
    np.save(paths.network / "probe.npy", keras_outputs)
    with pytest.raises(FourfoldError, match="ONNX network differs from Keras"):
        export(paths)
    assert not paths.bundle.exists()


@pytest.mark.parametrize("family", ["values", "texts", "images"])
@pytest.mark.slow
def test_saved_model_and_litert_are_exported_and_checked(family, trained_project, tmp_path):
    paths = copy_of(trained_project, family, tmp_path, formats=["saved_model", "litert"])
    export(paths)
    files = content_of(paths.bundle)
    assert files["model.tflite"][4:8] == b"TFL3"
    assert "saved_model/saved_model.pb" in Manifest.open(paths.bundle).files
    assert not any(str(tmp_path).encode() in content for content in files.values())
    if family == "texts":  # the graph with the most generated names
        export(paths)
        assert [
            name for name, data in content_of(paths.bundle).items() if files[name] != data
        ] == []


def test_export_fails_if_a_converted_network_differs(trained_project, tmp_path):
    paths = copy_of(trained_project, "table", tmp_path, formats="litert")
    with zipfile.ZipFile(paths.network / "model.keras") as archive:
        archive.extractall(unpacked := tmp_path / "unpacked")

    def halve(_, weights):
        if isinstance(weights, h5py.Dataset):
            weights[...] = weights[...] / 2

    with h5py.File(unpacked / "model.weights.h5", "r+") as file:
        file.visititems(halve)
    shutil.move(
        shutil.make_archive(tmp_path / "other", "zip", unpacked), paths.network / "model.keras"
    )
    with pytest.raises(FourfoldError, match="LiteRT network differs from Keras"):
        export(paths)


@pytest.mark.parametrize("name", ["model.onnx", "encoder.json", "decision.json", "bundle.json"])
def test_a_damaged_bundle_is_refused(name, table_copy):
    path = table_copy / name
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(FourfoldError, match=f"is damaged: {name}"):
        fourfold.load(table_copy)
    path.unlink()
    with pytest.raises(FourfoldError, match=name):
        fourfold.load(table_copy)


def test_a_newer_bundle_is_refused(table_copy):
    write_json(table_copy / "bundle.json", {"format_version": 4, "laid out": "otherwise"})
    with pytest.raises(FourfoldError, match=r"format version 4.*Upgrade Fourfold"):
        fourfold.load(table_copy)


def test_a_bundle_of_format_1_is_refused(table_copy):
    stored = read_json(table_copy / "bundle.json")
    write_json(table_copy / "bundle.json", stored | {"format_version": 1})
    with pytest.raises(FourfoldError, match=r"format version 1.*Build it again"):
        fourfold.load(table_copy)


def test_loading_never_opens_the_keras_file(table_copy):
    """That is the only file whose format can name code to run."""
    (table_copy / "model.keras").unlink()
    assert fourfold.load(table_copy).predict(PEOPLE[0])["prediction"].item() == "yes"


def test_the_stored_threshold_decides(table_copy, model):
    edit_bundle(table_copy, "decision.json", lambda stored: stored | {"threshold": 0.0})
    assert set(fourfold.load(table_copy).predict(PEOPLE)["prediction"]) == {"yes"}
    assert fourfold.load(table_copy).manifest.id != model("table").manifest.id


def test_a_model_is_found_by_name(trained_project, monkeypatch, tmp_path):
    monkeypatch.chdir(trained_project / "data" / "raw")
    assert fourfold.load("images").manifest.name == "images"  # not the folder of that name
    with pytest.raises(FourfoldError, match=r"No model named 'tabel'.*Did you mean 'table'"):
        fourfold.load("tabel")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FourfoldError, match="no bundle at 'table'"):
        fourfold.load("table")
