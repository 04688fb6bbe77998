"""Several projects, restarts and kills, on a team's Prefect server and on the project's own."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest
from fourfold.cli.init import template
from fourfold.flows.server import Server, running_server
from projects import editing_params, post, shell, wait_for
from proxies import behind_a_proxy

pytestmark = pytest.mark.xdist_group("deployments")

PARAMS = """\
pipelines:
  risk: {data: {path: risk.csv, target: label}, model: {kind: ann}}
schedules:
  nightly: {retrain: risk, cron: "0 0 29 2 *"}
"""
RETRAIN = "fourfold.flows.retrain.retrain_flow"


def deployments(server):
    return {each["name"]: each for each in post(server, "deployments/filter")}


def states(server, kind):
    return {run["id"]: run["state_type"] for run in post(server, f"{kind}/filter")}


def client_env(server):
    settings = {"API_URL": f"{server.url}/api", "API_AUTH_STRING": server.password}
    return os.environ | {f"PREFECT_{name}": value for name, value in settings.items()}


@contextmanager
def started(words, log, **options):
    with log.open("w") as out:
        process = subprocess.Popen(words, stdout=out, stderr=out, start_new_session=True, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
        process.wait(timeout=120)
        print(log.read_text())


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    home = tmp_path_factory.mktemp("team")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Server(f"http://127.0.0.1:{port}", "team:secret")
    env = client_env(server) | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": server.password,
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    }
    words = ["prefect", "server", "start", "--no-ui", "--host", "127.0.0.1", "--port", str(port)]
    with started(words, home / "log", env=env) as process:
        wait_for(server.answers, process)
        yield server


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "a" / "churn").mkdir(parents=True)
    (root / "params.yaml").write_text(PARAMS)
    (root / "prefect.yaml").write_text(template("prefect.yaml").replace("name: ann", "name: risk"))
    return root


@contextmanager
def scheduling(root, team, name="nightly"):
    """Yields the process, its server, and the deployment of the one schedule, once it polls."""
    with editing_params(root) as params:
        params["schedules"] = {name: next(iter(params["schedules"].values()))}
    env = (client_env(team) if team else os.environ) | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    words = ["fourfold", "schedule", "--port", "0"]
    with (
        behind_a_proxy(env) as (env, heard),
        started(words, root.parent / "log", cwd=root, env=env) as process,
    ):
        server = team or wait_for(lambda: running_server(root), process)

        def served():
            for each in deployments(server).values():
                is_it = each["parameters"]["root"] == str(root) and each["name"].endswith(name)
                if is_it and each["status"] == "READY" and not each["paused"]:
                    return each

        yield process, server, wait_for(served, process)
    assert heard == []


def plant(server, name, root, **fields):
    """A deployment as versions without labels made them."""
    flow = post(server, "flows/", name="retrain")["id"]
    fields = {"entrypoint": RETRAIN, "parameters": {"root": str(root), "name": "risk"}, **fields}
    return post(server, "deployments/", name=name, flow_id=flow, **fields)


def start_run(server, deployment, **state):
    path = f"deployments/{deployment['id']}/create_flow_run"
    return post(server, path, **({"state": state} if state else {}))["id"]


def test_a_project_removes_its_old_deployments_and_no_others(team, root, tmp_path):
    with scheduling(root, team) as (_, _, first):
        again = shell(root, "fourfold schedule", env=client_env(team), status=1)
        assert "already running" in again
    twin = shutil.copytree(root, tmp_path / "b" / "churn")
    with scheduling(twin, team) as (_, _, twins):
        assert twins["id"] != first["id"]

    old = plant(team, "churn-old", root)
    others = [
        twins,
        plant(team, "churn-elsewhere", twin),
        plant(team, "made-by-hand", root),
        plant(team, "churn-own-flow", root, entrypoint="mine.py:flow"),
        plant(team, "churn-other-machine", root, parameters={"root": str(root), "name": "x"}),
        plant(team, "churn-0123456789abcd-nightly", root),
    ]
    killed, foreign = (start_run(team, each, type="RUNNING") for each in (old, others[1]))
    before = deployments(team)
    with scheduling(root, team, "weekly") as (_, _, renamed):
        after = deployments(team)
    assert set(before) - set(after) == {first["name"], old["name"]}
    assert all(before[each["name"]]["updated"] == after[each["name"]]["updated"] for each in others)
    runs = states(team, "flow_runs")
    assert (runs[killed], runs[foreign]) == ("CRASHED", "RUNNING")

    with editing_params(root) as params:
        del params["schedules"]
    assert "has no schedules" in shell(root, "fourfold schedule", env=client_env(team), status=1)
    assert set(after) - set(deployments(team)) == {renamed["name"]}


def test_work_pool_deployments_are_each_projects_own(team, root, tmp_path):
    post(team, "work_pools/", name="fourfold", type="process")
    step = {"prefect.deployments.steps.set_working_directory": {"directory": str(root)}}
    plant(team, "nightly", ".", work_pool_name="fourfold", pull_steps=[step])
    twin = shutil.copytree(root, tmp_path / "b" / "churn")

    def deploy(folder):
        env = client_env(team) | {"PWD": str(folder)}
        shell(folder, "prefect --no-prompt deploy --all", env=env)
        return {
            each["id"]: name for name, each in deployments(team).items() if each["work_pool_name"]
        }

    first = deploy(twin)
    assert len(first) == 2
    both = deploy(root)
    assert len(both) == 2
    assert "nightly" not in both.values()
    assert deploy(root) == both


# A run that stays in its task until it is killed, and so makes a scheduled run wait.
STUCK = """\
import signal
from pathlib import Path
from prefect import flow
from fourfold.flows.runs import mark_run
from fourfold.flows.steps import as_task
from fourfold.tasks.machinery.lock import project_lock

@flow
def stuck():
    mark_run(Path.cwd())
    as_task("train@risk", signal.pause)

with project_lock(Path.cwd()):
    stuck()
"""


@pytest.mark.parametrize("is_own_server", [True, False])
@pytest.mark.slow
def test_a_restart_ends_the_killed_run_and_follows_a_rename(request, root, is_own_server):
    team = None if is_own_server else request.getfixturevalue("team")
    shell(root, "git init -q && dvc init -q")

    with scheduling(root, team) as (scheduler, server, first):
        known = states(server, "task_runs")
        env = client_env(server)
        with started(["python", "-c", STUCK], root / "log", cwd=root, env=env) as other:
            (task,) = wait_for(lambda: set(states(server, "task_runs")) - set(known), other)
            scheduled = start_run(server, first)
            wait_for(lambda: "Waiting for" in (root.parent / "log").read_text(), scheduler)
            wait_for(lambda: states(server, "task_runs")[task] == "RUNNING", other)
            runs = post(server, "flow_runs/filter", task_runs={"id": {"any_": [task]}})
            assert [run["state_type"] for run in runs] == ["RUNNING"]  # alive, so left alone
            os.killpg(scheduler.pid, signal.SIGKILL)
            wait_for(lambda: team or not server.answers(), other)
            other.kill()
    if is_own_server:
        root = root.rename(root.with_name("moved"))

    with scheduling(root, team, "weekly") as (_, server, _):
        assert first["name"] not in deployments(server)
        now = states(server, "flow_runs") | states(server, "task_runs")
    assert {now[each] for each in (scheduled, runs[0]["id"], task)} == {"CRASHED"}
