"""Two runs in one project never damage each other."""

import json
import os
import subprocess
import sys

from fourfold.tasks.machinery.lock import project_lock
from projects import digests, editing_params, shell, wait_for


def start(root, *command):
    return subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True)


def test_dvc_repro_names_the_run_in_its_way_and_touches_nothing(project):
    with editing_params(project) as params:
        params["pipelines"]["table"]["train"]["epochs"] = 3
    before = digests(project / "artifacts"), digests(project / "data")
    with project_lock(project), project_lock(project):
        printed = shell(project, "dvc repro", status=255)
    assert "is busy" in printed
    assert " ".join(sys.argv) in printed
    assert (digests(project / "artifacts"), digests(project / "data")) == before


def test_a_second_run_waits_for_the_first(project):
    with project_lock(project):
        second = start(project, "fourfold", "run", "table")
        assert second.stdout.readline().startswith(f"Waiting for `{sys.argv[0]}")
        assert second.poll() is None
    assert "Everything is up to date" in second.communicate()[0]


def test_a_dead_runs_mark_holds_nothing_up_when_its_process_id_is_reused(project):
    marks = project / ".dvc/tmp/rwlock"
    marks.write_text(json.dumps({"write": {str(project): {"pid": os.getpid(), "cmd": "old run"}}}))
    os.utime(marks, (0, 0))
    assert "Waiting" not in shell(project, "fourfold run table")


def test_a_run_waits_for_all_of_dvc_repro(project):
    with (project / "dvc.yaml").open("a") as stages:
        stages.write(
            "  slow:\n    cmd: touch started; while [ ! -e go ]; do sleep 0.1; done\n"
            "    outs: [started]\n"
            "  after:\n    cmd: touch ended\n    deps: [started]\n"
        )
    first = start(project, "dvc", "repro", "after")
    try:
        wait_for((project / "started").exists, first)
        second = start(project, "fourfold", "run", "table")
        assert "dvc repro after` (process" in second.stdout.readline()
    finally:
        (project / "go").touch()
    second.communicate()
    assert (project / "ended").exists()
    first.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
