"""Builds and releases `table` as the retrain flow does, with a fault: `faulty_run.py FAULT STEP`.

`kill` is `kill -9` in the middle of the step's writing. `full` lets no file grow from then on, as
on a full disk. The step may also be `release`, or `record` for the rewriting of dvc.lock.
"""

import os
import resource
import signal
import sys
from pathlib import Path

from fourfold.tasks.commands.release import release
from fourfold.tasks.machinery.lock import project_lock
from fourfold.tasks.machinery.runner import run_stage
from fourfold.tasks.machinery.versioning import stages_of

from fourfold.core.paths import PipelinePaths


def main(fault, target):
    root = Path.cwd()
    watched = tuple(str(root / folder) for folder in ("artifacts", "data", "releases"))
    running, writes = [None], []

    def strike():
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    def on_event(event, details):
        path = str(details[0]) if event in ("open", "os.rename", "os.mkdir") else ""
        if event == "open" and not details[2] & (os.O_WRONLY | os.O_RDWR):
            return
        if target == "record" and event == "open" and path.endswith("dvc.lock"):
            if fault == "kill" and Path(path).exists():  # a file that is rewritten in place
                os.truncate(path, 100)
            strike()
        if running[0] == target and path.startswith(watched):
            writes.append(path)
            if len(writes) == (4 if fault == "kill" else 1):
                strike()

    def as_step(step, work):
        running[0] = step
        work()
        if step == target:  # it wrote little, so strike before DVC records it
            strike()
        running[0] = None

    def run(root, step, name=""):
        print(f"Running {step}", flush=True)
        as_step(step, lambda: run_stage(root, step, name))

    sys.addaudithook(on_event)
    with project_lock(root):
        with stages_of(root, ["table"]) as stages:
            for stage in stages:
                stage.reproduce(run)
        as_step("release", lambda: release(PipelinePaths(root, "table"), force=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
