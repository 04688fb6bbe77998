"""Timing whole commands in scratch projects."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split

FOURFOLD = [sys.executable, "-m", "fourfold.cli.main"]


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_megabytes: float  # of the largest process
    printed: str

    @property
    def result(self) -> Any:
        return json.loads(self.printed.splitlines()[-1])


# A child's peak memory starts at its parent's, so a small process stands between them.
_MEASURE = """\
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(f"\\n{time.perf_counter() - started} {peak}", file=sys.stderr)
sys.exit(status)
"""


def run(*command: object, cwd: Path | None = None) -> Finished:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, command)],
        cwd=cwd,
        capture_output=True,
        text=True,
        env=os.environ | {"PATH": path},
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}\n{done.stderr}")
    seconds, megabytes = map(float, done.stderr.split()[-2:])
    return Finished(seconds, megabytes, done.stdout)


def run_module(name: str, *arguments: object) -> Finished:
    return run(sys.executable, "-m", f"benchmarks.{name}", *arguments)


@contextmanager
def example_project(example: str) -> Iterator[Path]:
    """A new project with its data fetched."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder) / example
        run("fourfold", "init", root, "--example", example)
        if example != "empty":
            run("dvc", "repro", "fetch", cwd=root)
        yield root


@contextmanager
def editing(root: Path, pipeline: str) -> Iterator[dict[str, Any]]:
    yaml = YAML()
    params = yaml.load(root / "params.yaml")
    yield params["pipelines"][pipeline]
    yaml.dump(params, root / "params.yaml")


def share_split(root: Path, pipeline: str) -> Path:
    """Save which rows of a table a pipeline trains and tests on, for a plain script to read."""
    paths = PipelinePaths(root, pipeline)
    lines, split = Dataset.open(paths.ingested).places.brief(), Split.open(paths.split)
    parts = {name: lines[getattr(split, name)] - 2 for name in ("train", "validation", "test")}
    np.savez(saved := root / "data" / "raw" / f"{pipeline}.npz", **parts)
    return saved


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
