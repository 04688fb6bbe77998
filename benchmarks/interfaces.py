"""Each kind of data at three sizes, through the commands, Python and HTTP.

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
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import fourfold

from . import made_data
from .commands import FOURFOLD, editing, example_project, print_row, run
from .serving_setup import connect, post, serving

Timings = Iterator[tuple[str, str]]


DATA = {
    "table": (made_data.table, (1_000, 50_000, 500_000)),
    "query": (made_data.query, (1_000, 10_000, 100_000)),
    "texts": (made_data.texts, (250, 2_500, 25_000)),
    "mixed": (made_data.mixed, (250, 2_500, 25_000)),
    "images": (made_data.images, (200, 2_000, 20_000)),
    "encoded texts": (made_data.short_texts, (100, 1_000, 10_000)),
    "encoded photos": (made_data.photos, (30, 100, 300)),
    "series": (made_data.series, (600, 6_000, 60_000)),
}


def commands(root: Path, data: list[Any], source: Path) -> Timings:
    def timed(*command: object) -> str:
        return f"{run(*command, cwd=root).seconds:.1f}"

    yield "`add`", timed("fourfold", "add", "m", "--data", *data)
    with editing(root, "m") as pipeline:
        pipeline["train"]["epochs"] = 1
    built = run("dvc", "repro", cwd=root)
    yield "`dvc repro`", f"{built.seconds:.1f}"
    yield "its MB", f"{built.peak_megabytes:,.0f}"
    yield "again", timed("dvc", "repro")
    yield "`predict`", timed("fourfold", "predict", "m", source, "-o", "predictions.csv")
    yield "`promote`", timed("fourfold", "promote", "m", "--force")


def other_commands(root: Path) -> Timings:
    def timed(*command: object) -> str:
        return f"{run(*command, cwd=root).seconds:.1f} s"

    yield "`run`, with nothing to do", timed("fourfold", "run")
    yield "`report`", timed("fourfold", "report", "--no-open")
    yield "`verify`", timed("fourfold", "verify", "m")
    change = "pipelines.m.model.units=32"
    yield "`dvc exp run`, another width", timed("dvc", "exp", "run", "-S", change)
    yield "`promote`, against a release", timed("fourfold", "promote", "m", "--force")
    yield "`rollback`", timed("fourfold", "rollback", "m")


def median_time(call: Callable[[], Any]) -> str:
    """In milliseconds, of as many calls as fit in half a second."""
    times: list[float] = []
    while sum(times) < 0.5:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return f"{float(f'{1000 * statistics.median(times):.2g}'):,g}"


def calls(root: Path, source: Path) -> Timings:
    """A case is a row, or the 200 rows of a series."""
    bundle = next(root.glob("releases/m/1-*/bundle"))
    model, case = fourfold.load(bundle), 1
    if source.is_dir():
        given: Any = sorted(source.rglob("*.jpg"))
        rows = [{"image": base64.b64encode(path.read_bytes()).decode()} for path in given[:20]]
    else:
        case = 200 if "day" in (given := pd.read_csv(source)) else 1
        rows = json.loads(given[: 20 * case].to_json(orient="records"))
    yield "Python: all", median_time(lambda: model.predict(given))
    yield "one", median_time(lambda: model.predict(given[:case]))
    explained = partial(model.predict, given[:1], explain=True)
    yield "reasons", median_time(explained) if case == 1 else ""

    with serving([*FOURFOLD, "serve", str(bundle), "--port", "0"]) as (port, _):
        connection = connect(port)

        def ask(body: bytes) -> None:
            status, answer = post(connection, body, "/predict")
            assert status == 200, answer

        for name, count in {"HTTP: one": 1, "20": 20}.items():
            body = json.dumps({"rows": rows[: count * case]}).encode()
            ask(body)  # the first large request starts a helper process
            yield name, median_time(partial(ask, body))


ESTIMATOR = """\
import sys, fourfold, pandas
table = pandas.read_csv(sys.argv[1]).select_dtypes("number").fillna(0)
labels = table.pop("left")
fourfold.Classifier(epochs=1).fit(table, labels).predict(table)
"""


def estimator(source: Path) -> Timings:
    finished = run(sys.executable, "-c", ESTIMATOR, source)
    name = "`Classifier`: import, fit and predict"
    yield name, f"{finished.seconds:.1f} s"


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
    others, heading = {}, None
    for kind in parser.parse_args().data:
        write, sizes = DATA[kind]
        for rows in sizes:
            with example_project("empty") as root:
                data, images = write(root.parent, rows), root.parent / made_data.IMAGES
                source = images if images.exists() else root.parent / made_data.CSV
                timings = dict([*commands(root, data, source), *calls(root, source)])
                if (kind, rows) == ("table", sizes[0]):
                    others = dict([*other_commands(root), *estimator(source), *start_ups(root)])
            if heading is None:
                print_row(*(heading := ["data", "rows", *timings]))
            print_row(kind, f"{rows:,}", *timings.values())
    for name, timing in others.items():
        print_row(name, timing)


if __name__ == "__main__":
    main()
