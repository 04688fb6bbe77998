"""Timing whole commands in scratch projects."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.paths import PipelinePaths

FOURFOLD = [sys.executable, "-m", "fourfold.cli.main"]


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_megabytes: float  # of the largest process
    printed: str

    @property
    def result(self) -> Any:
        return json.loads(self.printed.splitlines()[-1])


def run(*command: object, cwd: Path | None = None) -> Finished:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            [*map(str, command)],
            cwd=cwd,
            stdout=out,
            stderr=errors,
            env=os.environ | {"PATH": path},
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{out.read()}\n{errors.read()}")
        return Finished(seconds, usage.ru_maxrss / 1024, out.read())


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
    lines, split = np.asarray(Dataset.open(paths.ingested).source_rows), Split.open(paths.split)
    parts = {name: lines[getattr(split, name)] - 2 for name in ("train", "validation", "test")}
    np.savez(saved := root / "data" / "raw" / f"{pipeline}.npz", **parts)
    return saved


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
