"""Every command, Python call and HTTP route, on a small input, a usual one and ten times that.

Training runs for one epoch, so that the time shows how it grows with the data.
"""

import argparse
import base64
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

import fourfold
from fourfold.datasets import write_dataset

from .commands import FOURFOLD, editing, example_project, print_row, run
from .ingestion import made_table
from .serving_setup import connect, post, serving

Timings = Iterator[tuple[str, str]]


def write_table(folder: Path, rows: int) -> list[str]:
    made_table(rows).to_csv(folder / "table.csv", index=False)
    return [str(folder / "table.csv"), "--target", "left"]


def write_texts(folder: Path, rows: int) -> list[str]:
    write_dataset("movie_reviews", path := folder / "texts.csv")
    pd.read_csv(path).sample(rows, random_state=0).to_csv(path, index=False)
    return [str(path), "--target", "sentiment"]


def write_images(folder: Path, rows: int) -> list[str]:
    """Colour JPEGs of 32 by 32 pixels: noise, with the class's own channel brighter."""
    random = np.random.default_rng(0)
    for row in range(rows):
        pixels = random.integers(0, 200, (32, 32, 3), np.uint8)
        pixels[..., row % 3] += 40
        (home := folder / "images" / "rgb"[row % 3]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(home / f"{row}.jpg")
    return [str(folder / "images")]


DATA = {
    "table": (write_table, (1_000, 50_000, 500_000)),
    "texts": (write_texts, (250, 2_500, 25_000)),
    "images": (write_images, (200, 2_000, 20_000)),
}


def commands(root: Path, data: list[str], *, is_thorough: bool) -> Timings:
    def timed(*command: object) -> str:
        finished = run(*command, cwd=root)
        return f"{finished.seconds:.1f} s, {finished.peak_megabytes:,.0f} MB"

    yield "`add`", timed("fourfold", "add", "m", "--data", *data)
    with editing(root, "m") as pipeline:
        pipeline["train"]["epochs"] = 1
    yield "`dvc repro`", timed("dvc", "repro")
    yield "`dvc repro`, nothing to do", timed("dvc", "repro")
    yield "`run`, nothing to do", timed("fourfold", "run")
    yield "`report`", timed("fourfold", "report", "--no-open")
    yield "`predict`", timed("fourfold", "predict", "m", data[0], "-o", "predictions.csv")
    yield "`promote`", timed("fourfold", "promote", "m", "--force")
    if not is_thorough:
        return
    yield "`verify`", timed("fourfold", "verify", "m")
    yield "`run --force`", timed("fourfold", "run", "--force")
    change = "pipelines.m.model.units=32"
    yield "`dvc exp run`, another width", timed("dvc", "exp", "run", "-S", change)
    yield "`promote`, against a release", timed("fourfold", "promote", "m", "--force")
    yield "`releases`", timed("fourfold", "releases", "m")
    yield "`rollback`", timed("fourfold", "rollback", "m")
    with editing(root, "m") as pipeline:
        pipeline["tune"] = {"space": {"model": {"units": [32, 64]}}}
    yield "a search of 2 candidates, 3 folds", timed("dvc", "repro", "tune@m")


def median_time(call: Callable[[], Any]) -> str:
    """Of as many calls as fit in half a second."""
    times: list[float] = []
    while sum(times) < 0.5:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    seconds = statistics.median(times)
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def calls(root: Path, source: Path) -> Timings:
    bundle = next(root.glob("releases/m/1-*/bundle"))
    yield "`load`", median_time(lambda: fourfold.load(bundle))
    model = fourfold.load(bundle)
    if source.is_dir():
        given: Any = sorted(source.rglob("*.jpg"))
        rows = [{"image": base64.b64encode(path.read_bytes()).decode()} for path in given[:200]]
    else:
        given = pd.read_csv(source)
        rows = json.loads(given[:200].to_json(orient="records"))
    yield "`.predict`, every row", median_time(lambda: model.predict(given))
    yield "`.predict`, one row", median_time(lambda: model.predict(given[:1]))
    yield "the same, with reasons", median_time(lambda: model.predict(given[:1], explain=True))

    started = time.perf_counter()
    with serving([*FOURFOLD, "serve", str(bundle), "--port", "0"]) as (port, _):
        connection = connect(port)

        def get(route: str) -> None:
            connection.request("GET", route)
            connection.getresponse().read()

        def ask(body: bytes, route: str) -> None:
            status, answer = post(connection, body, route)
            assert status == 200, answer

        get("/health")
        yield "`serve`, until it answers", f"{time.perf_counter() - started:.1f} s"
        asked = {"one row": (1, ""), "20 rows": (20, ""), "200 rows": (200, "")}
        for name, (count, query) in (asked | {"one, with reasons": (1, "?explain=true")}).items():
            body, route = json.dumps({"rows": rows[:count]}).encode(), f"/predict{query}"
            yield f"`POST /predict`, {name}", median_time(lambda b=body, r=route: ask(b, r))
        routes = ("/health", "/model", "/metrics", "/openapi.json")
        yield "the four `GET` routes together", median_time(lambda: [get(r) for r in routes])


ESTIMATOR = """\
import sys, fourfold, pandas
table = pandas.read_csv(sys.argv[1]).select_dtypes("number").fillna(0)
labels = table.pop("left")
fourfold.Classifier(epochs=1).fit(table, labels).predict(table)
"""


def estimator(source: Path) -> Timings:
    finished = run(sys.executable, "-c", ESTIMATOR, source)
    name = "`Classifier`: import, fit and predict"
    yield name, f"{finished.seconds:.1f} s, {finished.peak_megabytes:,.0f} MB"


def start_ups(root: Path) -> Timings:
    """What doesn't depend on the data."""

    def until(words: str, *command: str) -> str:
        started = time.perf_counter()
        with subprocess.Popen([*FOURFOLD, *command], cwd=root, stdout=subprocess.PIPE) as process:
            assert any(re.search(words, line.decode()) for line in process.stdout or ())
            seconds = time.perf_counter() - started
            process.terminate()
            process.communicate()
        return f"{seconds:.1f} s"

    with (root / "params.yaml").open("a") as params:
        params.write('schedules: {rare: {retrain: m, cron: "0 0 29 2 *"}}\n')
    yield "`import tensorflow`", f"{run(sys.executable, '-c', 'import tensorflow').seconds:.1f} s"
    yield "`--help`", f"{run('fourfold', '--help').seconds:.2f} s"
    yield "`init`", f"{run('fourfold', 'init', root.parent / 'another').seconds:.1f} s"
    yield "`app`, until it gives its address", until("Open", "app", "m", "--port", "0")
    yield "`schedule`, until its server is up", until("Ctrl-C", "schedule", "--port", "0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    for kind in parser.parse_args().data:
        write, sizes = DATA[kind]
        table: dict[str, list[str]] = {}
        for rows in sizes:
            with example_project("empty") as root:
                data = write(root.parent, rows)
                timings = [*commands(root, data, is_thorough=kind == "table")]
                timings += calls(root, Path(data[0]))
                if kind == "table":
                    timings += estimator(Path(data[0]))
                    timings += start_ups(root) if rows == sizes[0] else []
                for name, timing in timings:
                    table.setdefault(name, []).append(timing)
        print_row(kind, *(f"{rows:,}" for rows in sizes))
        for name, row in table.items():
            print_row(name, *row)


if __name__ == "__main__":
    main()
