"""Against MLflow itself, with its store in SQLite."""

import base64
import json
import os
import shutil
import socket

import pandas as pd
import pytest
from fourfold.tasks.machinery.tracking import log_build
from served import MESSAGES, PEOPLE, assert_same_answers, pictures
from small_pipelines import build, customers

import fourfold
from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths
from fourfold.model.mlflow_file import write_mlmodel

pytestmark = pytest.mark.xdist_group("mlflow")


@pytest.fixture
def mlflow(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.chdir(tmp_path)
    import mlflow.pyfunc

    return mlflow


@pytest.fixture
def opened(mlflow, bundles, tmp_path):
    def load(family):
        write_mlmodel(copy := shutil.copytree(bundles[family], tmp_path / family))
        return mlflow.pyfunc.load_model(str(copy))

    return load


def test_a_build_is_exported_and_logged_once(mlflow, tmp_path):
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{tmp_path}/runs.db"
    paths = build(tmp_path / "project", customers(200), export={"formats": ["mlflow"]})
    log_build(paths)
    client, model = mlflow.MlflowClient(), fourfold.load(paths.bundle)
    [run] = client.search_runs([client.get_experiment_by_name("model").experiment_id])
    assert (run.info.status, run.data.tags["fourfold.model"]) == ("FINISHED", model.manifest.id)
    assert (run.data.params["model.units"], run.data.params["train.optimizer"]) == ("8", "adam")
    assert run.data.metrics["test.roc_auc"] == read_json(paths.metrics)["test"]["roc_auc"]
    assert len(client.get_metric_history(run.info.run_id, "epoch.val_loss")) == 20

    rows = customers(5).rename(columns=str.upper).astype({"AGE": str}).assign(INCOME=None)
    for uri in (str(paths.bundle), f"models:/{run.outputs.model_outputs[0].model_id}"):
        assert_same_answers(mlflow.pyfunc.load_model(uri).predict(rows), model.predict(rows))
    assert "MLmodel" in model.manifest.files
    assert not [name for name in model.manifest.files if name.endswith((".pkl", ".py", ".whl"))]


def test_params_ask_for_reasons_and_the_likeliest_classes(opened, model):
    given = opened("table").predict(pd.DataFrame(PEOPLE), params={"explain": True})
    assert_same_answers(given, model("table").predict(PEOPLE, explain=True))
    given = opened("texts").predict(MESSAGES, params={"top": 2})
    assert_same_answers(given, model("texts").predict(MESSAGES, top=2))


def test_each_form_of_request_to_mlflows_server_is_answered(opened, model):
    from mlflow.pyfunc.scoring_server import invocations

    table, columns = opened("table"), {name: [row[name] for row in PEOPLE] for name in PEOPLE[0]}
    for request in ({"dataframe_records": PEOPLE}, {"inputs": PEOPLE}, {"inputs": columns}):
        answer = invocations(json.dumps(request), "application/json", table, None)
        given = json.loads(answer.response)["predictions"]
        assert_same_answers(given, model("table").predict(PEOPLE))


def test_an_image_is_its_content_and_never_a_path(opened, tmp_path):
    images, texts = opened("images"), [base64.b64encode(each).decode() for each in pictures()]
    for data in (pictures(), texts, pd.DataFrame({"image": texts}), {"image": texts}):
        assert images.predict(data)["prediction"].tolist() == ["red", "green", "blue"]
    (path := tmp_path / "red.png").write_bytes(pictures()[0])
    for data in (str(path), [str(path)], pd.DataFrame({"path": [str(path)]})):
        with pytest.raises(fourfold.FourfoldError, match="opens no path"):
            images.predict(data)


def test_a_server_that_is_down_is_reported_without_its_password(mlflow, trained_project, caplog):
    with socket.socket() as closed, caplog.at_level("INFO", "fourfold"):
        closed.bind(("127.0.0.1", 0))
        os.environ["MLFLOW_TRACKING_URI"] = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}"
        os.environ.update(MLFLOW_HTTP_REQUEST_MAX_RETRIES="0", no_proxy="127.0.0.1")
        log_build(PipelinePaths(trained_project, "table"))
    assert "MLflow didn't take it" in caplog.text
    assert "secret" not in caplog.text
