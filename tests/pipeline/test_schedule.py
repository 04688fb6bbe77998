"""`fourfold schedule` against a real Prefect server, with a folder as the DVC remote."""

import os
import shutil
import signal
import subprocess

import httpx
import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.commands.release import release
from fourfold.tasks.machinery.versioning import push
from projects import (
    commit_all,
    digests,
    editing_params,
    post,
    reproduce,
    scheduling,
    shell,
    wait_for,
)

import fourfold
from fourfold.core.disk import replacing
from fourfold.core.paths import PipelinePaths
from fourfold.releases.locate import locate
from fourfold.releases.store import Releases

PARAMS = """\
pipelines:
  risk:
    data: {path: data/raw/risk.csv, target: label}
    model: {kind: ann, units: 32}
    train: {epochs: 15, learning_rate: 0.01}
schedules:
  often: {retrain: risk, every: 10s}
"""


def rows(count):
    """Twenty weak signals, so that more rows give a clearly better model."""
    values = np.random.default_rng(0).normal(size=(4000, 21)).round(3)[:count]
    table = pd.DataFrame(values[:, 1:]).add_prefix("x")
    return table.assign(label=np.where(values.sum(axis=1) > 0, "high", "low"))


def deliver(root, table):
    with replacing(root / "data/raw/risk.csv") as draft:
        table.to_csv(draft, index=False)


def listed(server, kind):
    return post(server, f"{kind}/filter")


def test_a_schedule_releases_holds_back_and_releases_again(tmp_path):
    root = tmp_path / "project"
    shell(tmp_path, "fourfold init project --example empty")
    shell(root, "dvc remote add --default store ../remote")
    (root / "params.yaml").write_text(PARAMS)
    deliver(root, rows(150))

    with scheduling(root) as (process, server):

        def gate_says(words):
            wait_for(lambda: any(words in a["data"] for a in listed(server, "artifacts")), process)

        assert httpx.post(f"{server.url}/api/flows/filter", trust_env=False).status_code == 401
        gate_says("Released risk@1")
        gate_says("Nothing new to release")

        spoiled = rows(1000)
        shuffled = np.random.default_rng(1).permutation(spoiled["label"].tolist())
        deliver(root, spoiled.assign(label=shuffled))
        gate_says("Held back")
        assert Releases.open(root, "risk").released == 1

        deliver(root, rows(4000))
        gate_says("Released risk@2")

        def finished_runs():
            runs = [run for run in listed(server, "flow_runs") if run["start_time"]]
            return {run["id"]: run for run in runs if run["end_time"]}

        so_far = len(finished_runs())
        wait_for(lambda: len(finished_runs()) > so_far, process)
        assert all(run["auto_scheduled"] for run in finished_runs().values())
        outcomes = {run["state_name"] for run in finished_runs().values()}
        assert {"Released", "Unchanged", "HeldBack"} <= outcomes
        tasks = listed(server, "task_runs")
        states = {(task["name"], task["state_name"]) for task in tasks}
        assert {
            ("train@risk", "Completed"),
            ("train@risk", "Cached"),
            ("push", "Completed"),
        } <= states
        ingests = {task["id"] for task in tasks if task["name"] == "ingest@risk"}
        assert any(log["task_run_id"] in ingests for log in listed(server, "logs"))
        assert "results-risk" in {artifact["key"] for artifact in listed(server, "artifacts")}
    assert not server.answers()

    commit_all(root)
    shell(tmp_path, "git clone -q project clone && cd clone && dvc pull")
    assert digests(tmp_path / "clone/releases") == digests(root / "releases")


def test_a_second_clone_gets_releases_without_training(project, tmp_path):
    row = [{"age": 50, "income": 40, "city": "Lima", "member": "no"}]
    clone, paths = tmp_path / "clone", PipelinePaths(project, "table")

    def share():
        reproduce(project)
        assert release(paths, force=True).released
        push(project)
        commit_all(project)
        return digests(paths.bundle)

    shell(project, "dvc remote add --default store ../remote")
    first = share()
    shell(tmp_path, "git clone -q project clone && cd clone && dvc pull")
    with editing_params(project) as params:
        params["pipelines"]["table"]["evaluate"] = {"threshold": 0.01}
    assert share() != first

    shell(clone, "git pull -q && dvc pull")
    assert reproduce(clone) == set()
    for model in ("table", "table@1", "table@released"):
        here, there = (fourfold.load(locate(model, root)).predict(row) for root in (project, clone))
        pd.testing.assert_frame_equal(here, there)
    assert Releases.open(clone, "table").released == 2

    shell(clone, "git checkout -q HEAD~1 && dvc checkout")
    assert digests(clone / "artifacts/table/bundle") == first
    assert Releases.open(clone, "table").released == 1


RETRIES = """\
from prefect import flow
from fourfold.core.errors import FourfoldError, PassingError
from fourfold.flows.steps import as_task

faults = [FourfoldError("bad data"), PassingError("no network")]
def work():
    raise faults.pop()
try:
    flow(name="retries")(lambda: as_task("fetch@churn", work))()
except Exception as error:
    print("ended with", repr(error))
"""


@pytest.mark.slow
def test_scoring_retries_recorded_stages_and_a_server_that_goes_away(project):
    release(PipelinePaths(project, "table"))
    kept = digests(project / "data/raw"), digests(project / "releases")
    with editing_params(project) as params:
        params["schedules"] = {"inbox": {"score": "table", "inputs": "in", "cron": "0 0 29 2 *"}}
        params["pipelines"]["table"]["evaluate"] = {"threshold": 0.9}

    with scheduling(project) as (scheduler, server):
        env = os.environ | {
            "PREFECT_API_URL": f"{server.url}/api",
            "PREFECT_API_AUTH_STRING": server.password,
            "PREFECT_CLIENT_MAX_RETRIES": "2",
        }
        (project / "in/odd.csv").write_text("a,b\n1,2\n")
        os.utime(project / "in/odd.csv", (0, 0))
        os.utime(shutil.copy(project / "data/raw/table.csv", project / "in"), (0, 0))
        (deployment,) = wait_for(lambda: listed(server, "deployments"), scheduler)
        post(server, f"deployments/{deployment['id']}/create_flow_run")
        wait_for(lambda: list(project.glob("scores/table/table*.csv")), scheduler)

        log = project.parent / "schedule.log"
        wait_for(lambda: "score table: error: These files were not" in log.read_text(), scheduler)
        assert "in/" not in shell(project, "git status --short --untracked-files=all")

        (project / "retries.py").write_text(RETRIES)
        assert "ended with FourfoldError('bad data')" in shell(
            project, "python retries.py", env=env
        )
        shell(project, "dvc repro configure", env=env)
        assert "configure@table" in {run["name"] for run in listed(server, "flow_runs")}

        run = subprocess.Popen(
            ["fourfold", "run"],
            cwd=project,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        first = run.stdout.readline()
        assert first == "Running evaluate@table\n", first + run.stdout.read()
        run.send_signal(signal.SIGSTOP)
        try:
            scheduler.kill()
            wait_for(lambda: not server.answers(), run)
        finally:
            run.send_signal(signal.SIGCONT)
        printed = run.communicate()[0]

    assert run.returncode == 1
    assert "stopped answering" in printed
    assert "Traceback" not in printed + log.read_text()
    assert "score table: Scored table.csv" in log.read_text()
    assert (digests(project / "data/raw"), digests(project / "releases")) == kept
    assert fourfold.load(locate("table@released", project)).manifest.name == "table"
    assert "Everything is up to date" in shell(project, "fourfold run")
