"""One changed threshold, in a project of one pipeline and in one of many."""

import argparse
import resource
import statistics
from pathlib import Path

from ruamel.yaml import YAML
from sklearn.datasets import load_breast_cancer

from .commands import editing, example_project, print_row, run

COMMANDS = (("fourfold", "run", "p0"), ("dvc", "repro", "export@p0"))


def build(root: Path, count: int) -> None:
    (root / "data" / "raw").mkdir(parents=True, exist_ok=True)
    load_breast_cancer(as_frame=True).frame.to_csv(root / "data/raw/rows.csv", index=False)
    pipelines = {
        f"p{place}": {
            "data": {"path": "data/raw/rows.csv", "target": "target"},
            "model": {"kind": "ann", "recipe": "plain"},
            "train": {"epochs": 1, "seed": place},
        }
        for place in range(count)
    }
    YAML().dump({"pipelines": pipelines}, root / "params.yaml")
    run("fourfold", "run", cwd=root)


def changed(root: Path, command: tuple[str, ...], threshold: float) -> tuple[float, float]:
    """Seconds by the clock, and of the processor."""
    with editing(root, "p0") as pipeline:
        pipeline["evaluate"] = {"threshold": threshold}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = run(*command, cwd=root).seconds
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipelines", type=int, default=30)
    count = parser.parse_args().pipelines
    thresholds = (step / 100 for step in range(30, 70))
    print_row("command", "1 pipeline: s, CPU s", f"{count} pipelines", "CPU ratio")
    with example_project("empty") as one, example_project("empty") as many:
        build(one, 1)
        build(many, count)
        for command in COMMANDS:
            turns = [
                [
                    *changed(one, command, next(thresholds)),
                    *changed(many, command, next(thresholds)),
                ]
                for _ in range(3)
            ]
            wall, cpu, walls, cpus = map(statistics.median, zip(*turns, strict=True))
            cells = f"{wall:.1f}, {cpu:.1f}", f"{walls:.1f}, {cpus:.1f}", f"{cpus / cpu:.2f}"
            print_row(f"`{' '.join(command)}`", *cells)


if __name__ == "__main__":
    main()
