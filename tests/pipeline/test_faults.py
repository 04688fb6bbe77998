"""After a fault the data is untouched, the released model answers, and the next run finishes."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from fourfold.tasks.commands.release import release
from fourfold.tasks.graph import STEPS
from fourfold.tasks.machinery.lock import project_lock
from fourfold.tasks.machinery.versioning import stale_stages
from projects import digests, editing_params, reproduce, shell

import fourfold
from fourfold.core.paths import PipelinePaths
from fourfold.releases.locate import locate

ROW = [{"age": 70, "income": 40, "city": "Lima", "member": "no"}]
FAULTY_RUN = Path(__file__).with_name("faulty_run.py")


def released_answer(root):
    return fourfold.load(locate("table@released", root)).predict(ROW).to_dict()


@pytest.fixture
def suffer(project):
    """Release the model. Then run with a fault, and check that nothing was lost."""
    release(PipelinePaths(project, "table"))
    data, answer = (project / "data/raw/table.csv").read_bytes(), released_answer(project)

    def suffer(fault, step):
        command = [sys.executable, FAULTY_RUN, fault, step]
        done = subprocess.run(command, cwd=project, capture_output=True, text=True)
        if fault == "kill":
            assert done.returncode == -signal.SIGKILL, done.stderr
        else:
            assert "File too large" in done.stderr, done.stderr
        assert (project / "data/raw/table.csv").read_bytes() == data
        assert released_answer(project) == answer
        return done.stdout

    return suffer


def finish(project):
    with project_lock(project):
        reproduce(project)
        assert release(PipelinePaths(project, "table"), force=True).released
    assert not stale_stages(project, "table")
    shell(project, "dvc status --quiet export@table releases/table/*.dvc")


def test_a_kill_in_each_step(project, suffer):
    with editing_params(project) as params:
        params["pipelines"]["table"]["data"]["drop"] = ["member"]
    steps = ["configure", *STEPS]
    for step in [*steps, "release"]:
        printed = suffer("kill", step)
        ran = [line.split()[1] for line in printed.splitlines() if line.startswith("Running")]
        assert step == "release" or ran[-1] == step
    finish(project)
    built = digests(project / "artifacts/table")
    assert "table matches" in shell(project, "fourfold verify table")
    assert digests(project / "artifacts/table") == built


@pytest.mark.slow
def test_a_full_disk_and_a_half_written_lock_file(project, suffer):
    with editing_params(project) as params:
        params["pipelines"]["table"]["evaluate"] = {"threshold": 0.9}
    suffer("full", "configure")
    suffer("full", "record")
    suffer("kill", "record")
    for step in ("evaluate", "export", "release"):
        suffer("full", step)
    shell(project, "dvc repro export@table")
    finish(project)
