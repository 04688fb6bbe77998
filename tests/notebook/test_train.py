import gc
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.graph import STEPS
from fourfold.tasks.machinery.runner import run_stage
from fourfold.tasks.notebook.training import prepared
from fourfold.tasks.notebook.workshop import Workshop
from made_series import FORECAST, sales, to_forecast
from small_pipelines import customers

import fourfold
from fourfold.core.disk import read_json
from fourfold.data.dataset import Dataset

SMALL = {
    "model": {"layers": 1, "units": np.int64(8)},
    "train": {"epochs": 20, "learning_rate": 0.02},
}
pytestmark = pytest.mark.xdist_group("notebook")


@pytest.fixture(scope="module")
def frame():
    frame, random = customers(300), np.random.default_rng(1)
    frame["city"] = frame["city"].astype("category")
    frame["zone"] = pd.Categorical(random.integers(1, 5, 300))
    frame["member"] = pd.array(random.choice([True, False, None], 300), "boolean")
    frame[7] = pd.array(random.choice([1, 2, 3, None], 300), "Int64")
    return frame.set_axis(range(1000, 1300))


@pytest.fixture(scope="module")
def model(frame):
    return fourfold.train(frame, target="left", **SMALL)


def test_it_learns_a_frame_of_pandas_own_types(frame, model):
    answers = model.predict(frame)
    assert (answers["prediction"] == frame["left"]).mean() > 0.8
    assert answers.attrs["unseen"] == {}
    types = {feature.name: feature.column.type for feature in model.features}
    assert (types["zone"], types["member"], types["7"]) == ("category", "boolean", "number")
    assert model.metrics["rows"]["test"] == 60


def test_copies_answer_alike_and_outlive_the_original(frame, model, tmp_path):
    twin = pickle.loads(pickle.dumps(model))
    assert twin.report == model.report
    for _ in range(2):
        twin.save(tmp_path / "saved")
    folder = twin.manifest.folder
    del twin
    gc.collect()
    assert not folder.exists()
    loaded = fourfold.load(tmp_path / "saved")
    assert type(loaded) is type(model)
    assert loaded.predict(frame).equals(model.predict(frame))
    assert not hasattr(loaded, "report")
    with pytest.raises(fourfold.FourfoldError, match="no longer has its rows"):
        loaded.to_pipeline(tmp_path / "project")


def test_only_a_killed_process_loses_its_temporary_folder(tmp_path):
    start = (
        "import os; from fourfold.model.copies import *; print((kept := TemporaryFolder()).path)"
    )
    options = {"env": os.environ | {"TMPDIR": str(tmp_path)}, "text": True}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", f"{start}; input()"], **pipes, **options) as live:
        in_use = Path(live.stdout.readline().strip())
        subprocess.run([sys.executable, "-c", f"{start}; os._exit(0)"], check=True, **options)
        folders = list(tmp_path.iterdir())
        assert len(folders) == 2
        for folder in folders:
            os.utime(folder, (0, 0))
        subprocess.run([sys.executable, "-c", start], check=True, **options)
        assert list(tmp_path.iterdir()) == [in_use]
        live.communicate("\n")


def test_saving_replaces_nothing_of_the_users(model, tmp_path):
    (notes := model.save(tmp_path / "saved") / "notes.txt").write_text("mine")
    for path in (tmp_path, notes.parent, notes):
        with pytest.raises(fourfold.FourfoldError, match="Name a new folder"):
            model.save(path)
    assert notes.read_text() == "mine"


def test_the_report_shows_inline_and_leaves_the_notebook_alone(model, browser):
    page = browser.new_page()
    page.set_content(f"<h1>Mine</h1>{model.report._repr_html_()}")
    verdict = str(model.report).splitlines()[0].removeprefix("model: ")
    assert verdict in page.frame_locator("iframe").locator("main").inner_text()
    assert page.locator("style").count() == 0


def test_its_pipeline_builds_the_same_model(model, root):
    model.to_pipeline(root, "churn")
    assert (root / "data/raw/churn.parquet.dvc").exists()
    for step in ("configure", *STEPS):
        run_stage(root, step, "churn")
    assert fourfold.load("churn").manifest.id == model.manifest.id
    with pytest.raises(fourfold.FourfoldError, match="already has a pipeline"):
        model.to_pipeline(root, "churn")


def test_a_forecast_from_a_frame_with_its_days_in_the_index(capsys):
    history = sales(120).astype({"day": "datetime64[s]"}).set_index("day")
    small = {"model": {"layers": 1, "units": 8}, "train": {"epochs": 2, "refit": False}}
    model = fourfold.train(history, "sold", forecast=FORECAST, quiet=True, **small)
    assert capsys.readouterr().out == ""
    assert len(pickle.loads(pickle.dumps(model)).predict(to_forecast(120))) == 21
    assert "MASE" in str(model.report)


def test_images_are_found_from_the_working_folder(trained_project, monkeypatch):
    monkeypatch.chdir(trained_project / "data" / "raw")
    files = sorted(Path("images").glob("*/*.png"))
    rows = pd.DataFrame({"photo": files, "colour": [file.parent.name for file in files]})
    workshop = Workshop("photos")
    assert prepared(workshop, rows, "colour", {})["model"] == {"kind": "cnn"}
    workshop.run("ingest")
    assert Dataset.open(workshop.paths.ingested).read()["photo"].shape == (120, 12, 12, 3)


WIDTH = 3


def widened(tensor, times=WIDTH):
    return np.tile(tensor, times)


def test_a_function_becomes_a_file_with_all_that_it_uses(frame):
    offset = 10

    def body(inputs, settings):
        return widened(inputs["features"]) + offset, Path("a")

    with Workshop("mine") as workshop:
        model = prepared(workshop, frame, "left", {"model": {"body": body}})["model"]
        assert model == {"kind": "custom", "body": "mine_body.py:body"}
        code = read_json(workshop.paths.config("tune"))["model"]["code"]
    exec(code["mine_body.py"], alone := {})
    numbers, path = alone["body"]({"features": np.ones(1)}, {})
    assert (numbers.tolist(), path) == ([11, 11, 11], Path("a"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "lefft"}, "Did you mean 'left'?"),
        ({"target": None}, "data.target must name the column"),
        ({"target": pd.Series(range(300))}, "must name a column"),
        ({"epochs": 3}, "`epochs` is no section"),
        ({"model": "ann"}, "must be a dict"),
        ({"train": {"epochs": object()}}, "of type object"),
        ({"train": {"optimizer": "adm"}}, "train.optimizer can't be 'adm'. Did you mean 'adam'?"),
        ({"model": {"body": lambda inputs, settings: 0}}, "Put it in a file"),
        ({"name": "../up"}, "no valid name"),
        ({"frame": np.ones((9, 2))}, "fourfold.Classifier"),
        ({"frame": pd.DataFrame()}, "is empty"),
        ({"frame": {"a": [1], "A": [2]}}, "case alone"),
        ({"frame": {"a": [b"x"], "left": [2]}}, "holds bytes"),
        ({"frame": "nowhere.csv"}, "no file or folder"),
    ],
)
def test_a_mistake_is_explained(frame, arguments, message):
    with pytest.raises(fourfold.FourfoldError, match=re.escape(message)) as raised:
        fourfold.train(**{"frame": frame, "target": "left"} | arguments)
    assert "params.yaml:" not in str(raised.value)


def test_the_package_lists_its_names_and_imports_none_of_them():
    code = "import fourfold, sys; print(*dir(fourfold), 'numpy' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "Classifier FourfoldError Regressor load train False\n"


def test_parquet_works_where_duckdb_sees_jupyter_without_its_widgets(tmp_path):
    code = """
import sys, types
shell = types.SimpleNamespace(config={"IPKernelApp": {}})
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: shell)
sys.modules["ipywidgets"] = None
from fourfold.tasks.notebook.training import Workshop, prepared
rows = {"a": [n % 7 for n in range(50)], "b": ["x", "y"] * 25}
print(prepared(Workshop("model"), rows, "b", {})["data"]["task"])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "classification\n"
