import os
import re
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack

import pandas as pd
import pytest
from fourfold.flows.api import prefect_api
from fourfold.flows.score import score_flow
from fourfold.tasks.commands.release import release
from prefect.artifacts import Artifact
from projects import editing_params, wait_for

import fourfold
from fourfold.core.disk import read_json
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.releases.arrivals import Inbox
from fourfold.releases.locate import locate

pytestmark = pytest.mark.xdist_group("score_flow")

# A Dask worker that can open nothing in the project, and notes each file that it scores.
BLINDFOLD = """
import sys

def watch(event, details):
    path = str(details[0]) if event == "open" else ""
    if path.startswith({root!r}):
        raise PermissionError(path)
    if path.endswith("/out.csv") and details[1] == "r":
        print(path, flush=True)

sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def root(trained_project, tmp_path_factory):
    root = shutil.copytree(trained_project, tmp_path_factory.mktemp("score") / "project")
    for name in ("table", "images"):
        assert release(PipelinePaths(root, name), force=True).released
    with prefect_api(root):
        yield root


@pytest.fixture
def inbox(root, request):
    folder = root / request.node.name
    (folder / "in").mkdir(parents=True)
    return Inbox(folder / "in", folder / "out")


@pytest.fixture
def people(root):
    return pd.read_csv(root / "data" / "raw" / "table.csv").drop(columns="left")


def run(root, inbox, name="table", **options):
    for path in inbox.inputs.rglob("*"):
        if time.time() - path.stat().st_mtime < 60:
            os.utime(path, (time.time() - 3600,) * 2)  # spares the wait for files to settle
    folders = str(inbox.inputs), str(inbox.outputs)
    state = score_flow(str(root), name, *folders, **options, return_state=True)
    state.result()
    return state.name


def written(inbox):
    return {path.name: path.stat().st_mtime_ns for path in inbox.outputs.glob("*.csv")}


def records(inbox):
    found = map(read_json, inbox.outputs.glob("records/*.json"))
    return {record["inputs"][0]["path"]: record for record in found}


def test_each_file_is_scored_once_and_drift_is_reported(root, inbox, people):
    people[:200].to_csv(inbox.inputs / "monday.csv", index=False)
    people.assign(income=people["income"] * 100).to_csv(inbox.inputs / "cents.csv", index=False)
    (inbox.inputs / "upload.csv.part").write_text("age,inc")
    (inbox.inputs / "broken.csv").write_text("age,city\n3,Oslo\n")
    with pytest.raises(FourfoldError, match=r"broken\.csv.*income"):
        run(root, inbox)
    drifted = {
        path: [shift["column"] for shift in record["shifts"] if shift["drifted"]]
        for path, record in records(inbox).items()
    }
    assert drifted == {"monday.csv": [], "cents.csv": ["income"]}
    assert "Drift in 1 of 2" in Artifact.get("drift-table").data
    scored = pd.read_csv(inbox.outputs / records(inbox)["monday.csv"]["predictions"])
    expected = fourfold.load(locate("table@1", root)).predict(people[:200])
    assert list(scored["probability_yes"]) == pytest.approx(list(expected["probability_yes"]))

    first = written(inbox)
    (inbox.inputs / "broken.csv").unlink()
    (inbox.inputs / "cents.csv").touch()
    assert run(root, inbox) == "NothingNew"
    assert written(inbox) == first
    people[200:].to_csv(inbox.inputs / "monday.csv", index=False)
    run(root, inbox)
    assert len(written(inbox).items() - first.items()) == len(written(inbox)) - 2 == 1


def test_another_format_keeps_text_that_csv_would_guard(root, inbox, people):
    people[:5].assign(phone="+47 (0) 22").to_csv(inbox.inputs / "calls.csv", index=False)
    run(root, inbox, format="parquet")
    scored = pd.read_parquet(inbox.outputs / records(inbox)["calls.csv"]["predictions"])
    assert list(scored["phone"]) == ["+47 (0) 22"] * 5


def test_one_damaged_image_holds_up_no_other(root, inbox):
    for number in range(3):
        shutil.copy(root / f"data/raw/images/red/{number}.png", inbox.inputs)
    (inbox.inputs / "3.png").write_bytes(b"no picture")
    with pytest.raises(FourfoldError, match=r"3\.png"):
        run(root, inbox, "images")
    (inbox.inputs / "3.png").unlink()
    shutil.copy(root / "data/raw/images/blue/0.png", inbox.inputs / "4.png")
    run(root, inbox, "images")
    scored = pd.concat(map(pd.read_csv, inbox.outputs.glob("*.csv"))).sort_values("path")
    assert list(scored["path"]) == ["0.png", "1.png", "2.png", "4.png"]
    assert list(scored["prediction"]) == ["red", "red", "red", "blue"]


def test_only_drift_starts_a_retrain(root, inbox, people):
    with editing_params(root) as params:
        params["pipelines"]["table"]["evaluate"] = {"threshold": 0.7}
    decision = PipelinePaths(root, "table").decision
    people.to_csv(inbox.inputs / "usual.csv", index=False)
    assert run(root, inbox, retrain_on_drift=True) == "Scored"
    assert read_json(decision)["threshold"] == 0.5
    people.assign(city="Rome").to_csv(inbox.inputs / "moved.csv", index=False)
    assert run(root, inbox, retrain_on_drift=True) == "Drifted"
    assert read_json(decision)["threshold"] == 0.7
    assert "ties with release 1" in Artifact.get("gate-table").data


def test_flipped_labels_start_a_retrain(root, inbox):
    rows = pd.read_csv(root / "data/raw/table.csv").assign(id=range(400))
    rows.drop(columns="left").to_csv(inbox.inputs / "monday.csv", index=False)
    labels = rows[["id", "left"]].replace({"yes": "no", "no": "yes"})
    labels.to_csv(inbox.inputs / "labels.csv", index=False)
    with editing_params(root) as params:
        params["pipelines"]["table"]["evaluate"] = {"threshold": 0.6}
    assert run(root, inbox, key="id", retrain_on_fall=True) == "ScoreFell"
    assert "FALLEN" in Artifact.get("live-table").data
    assert read_json(PipelinePaths(root, "table").decision)["threshold"] == 0.6


def test_dask_workers_that_see_no_file_give_the_same_predictions(
    root, inbox, people, tmp_path, monkeypatch
):
    for start in range(3):
        people[start::3].to_csv(inbox.inputs / f"{start}.csv", index=False)
    here = Inbox(inbox.inputs, inbox.outputs.with_name("here"))
    run(root, here)
    (inbox.inputs / "broken.csv").write_text("age,income,city,member\nold,1,Oslo,no\n")
    (tmp_path / "blindfold.py").write_text(BLINDFOLD.format(root=str(root)))
    with ExitStack() as stack:

        def start(words):
            log = stack.enter_context((tmp_path / "log").open("a"))
            local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
            command = f"dask {words} {local} --scheduler-file scheduler.json".split()
            process = subprocess.Popen(command, cwd=tmp_path, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler --port 0")
        worker = start("worker --no-nanny --nthreads 2 --preload blindfold.py")
        wait_for(lambda: "Registered to" in (tmp_path / "log").read_text(), worker)
        address = read_json(tmp_path / "scheduler.json")["address"]
        monkeypatch.setenv("FOURFOLD_DASK_SCHEDULER", address)
        with pytest.raises(FourfoldError, match=r"broken\.csv.*age"):
            run(root, inbox)
    assert len(set(re.findall(r"tmp\w+/out\.csv", (tmp_path / "log").read_text()))) == 3
    assert records(inbox) == records(here)
    for name in written(here):
        assert (inbox.outputs / name).read_bytes() == (here.outputs / name).read_bytes()


def test_a_file_that_is_still_growing_waits_for_the_next_run(tmp_path):
    inbox = Inbox(tmp_path, tmp_path / "scores")
    for name in ("done.csv", "growing.csv"):
        (tmp_path / name).write_text("age\n1\n")
    threading.Timer(1, (tmp_path / "growing.csv").write_text, ["age\n1\n2\n"]).start()
    assert [each.path for each in inbox.new_files()] == ["done.csv"]


def test_predictions_are_never_taken_for_new_files(tmp_path):
    inbox = Inbox(tmp_path, tmp_path / "scores")
    inbox.outputs.mkdir()
    (inbox.outputs / "old.csv").write_text("age\n1\n")
    assert inbox.new_files() == []
    with pytest.raises(FourfoldError, match="folder of its own"):
        Inbox(tmp_path, tmp_path)
