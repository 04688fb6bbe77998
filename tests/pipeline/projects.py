"""Working with a project as a user does."""

import hashlib
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import httpx
from fourfold.flows.server import running_server
from fourfold.tasks.machinery.runner import run_stage
from fourfold.tasks.machinery.versioning import stages_of
from ruamel.yaml import YAML

IDENTITY = "GIT_AUTHOR_NAME=Test GIT_COMMITTER_NAME=Test EMAIL=test@localhost"


def shell(root, command, *, status=0, env=None):
    """Run a command and return all that it printed."""
    done = subprocess.run(
        command,
        shell=True,
        cwd=root,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert done.returncode == status, f"{command}\n{done.stdout}"
    return done.stdout


def stages_run(printed):
    """The steps that `dvc repro` started, in order."""
    return [line.split()[3] for line in printed.splitlines() if line.startswith("> fourfold")]


def commit_all(root):
    shell(root, "git add -A && git -c user.name=Test -c user.email=test@localhost commit -qm Save")


@contextmanager
def editing_params(root):
    yaml = YAML()
    params = yaml.load(root / "params.yaml")
    yield params
    yaml.dump(params, root / "params.yaml")


def copy_with_table_only(trained_project, root):
    """The shared project, cut down to its built `table` pipeline so that DVC is quick."""
    shutil.copytree(trained_project, root)
    with editing_params(root) as params:
        params["pipelines"] = {"table": params["pipelines"]["table"]}
    yaml = YAML()
    lock = yaml.load(root / "dvc.lock")
    kept = [name for name in lock["stages"] if name.endswith(("@table", "versions"))]
    lock["stages"] = {name: lock["stages"][name] for name in kept}
    yaml.dump(lock, root / "dvc.lock")
    for name in ("values", "texts", "images"):
        shutil.rmtree(root / "artifacts" / name)
        shutil.rmtree(root / "data" / "processed" / name)
    for path in (root / "data" / "raw").glob("*.dvc"):
        if path.name != "table.csv.dvc":
            path.unlink()
    return root


def reproduce(root):
    """Bring `table` up to date in this process. Returns the steps that really ran."""
    ran = set()

    def recording(root, step, name=""):
        ran.add(step)
        run_stage(root, step, name)

    with stages_of(root, ["table"]) as stages:
        for stage in stages:
            stage.reproduce(recording)
    return ran - {"versions", "results"}


def digests(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest() for path in files}


def wait_for(condition, process, seconds=400):
    """Poll until `condition` gives something, as long as `process` lives."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process.poll() is None, "The process ended early."
        assert time.monotonic() < deadline, "The awaited thing never happened."
        time.sleep(0.2)
    return found


@contextmanager
def scheduling(root):
    """Yields the process and its server."""
    env = os.environ | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    with (root.parent / "schedule.log").open("w") as log:
        process = subprocess.Popen(
            ["fourfold", "schedule", "--port", "0"],
            cwd=root,
            env=env,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield process, wait_for(lambda: running_server(root), process)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
        process.wait(timeout=120)
        print((root.parent / "schedule.log").read_text())


def post(server, path, **body):
    """Prefect answers 503 while its SQLite file is locked, and its own client tries again too."""
    auth, url = tuple(server.password.split(":")), f"{server.url}/api/{path}"
    for pause in range(6):
        time.sleep(pause)
        answer = httpx.post(url, json=body, auth=auth, trust_env=False, timeout=60)
        if answer.status_code != 503:
            break
    return answer.raise_for_status().json()
