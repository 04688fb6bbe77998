"""What the serving benchmarks share: trained models, and servers on loopback.

The models are kept in `build/serving-benchmark`. They train for one epoch on a part of each data
set, which changes neither a network's shape nor its speed.
"""

import http.client
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from fourfold.datasets import write_dataset

from .commands import FOURFOLD

PROJECT = Path(__file__).parents[1] / "build" / "serving-benchmark"
RAW = PROJECT / "data" / "raw"
RIVAL = [sys.executable, str(Path(__file__).with_name("serving_rival.py"))]

_CHURN = {
    "path": "data/raw/churn.csv",
    "target": "Exited",
    "drop": ["RowNumber", "CustomerId", "Surname"],
}
_REVIEWS = {"path": "data/raw/reviews.csv", "text": "review", "target": "sentiment"}
_CLOTHES = {"path": "data/raw/clothes.npz"}
PIPELINES: dict[str, dict[str, Any]] = {
    "table_textbook": {"data": _CHURN, "model": {"kind": "ann", "layers": 2, "units": 6}},
    # The default's five networks, without the trees, which the rival would not run.
    "table_default": {
        "data": _CHURN,
        "model": {"kind": "ann", "blend": False},
        "train": {"folds": 5},
    },
    "text_textbook": {
        "data": _REVIEWS,
        "encode": {"vocabulary": 10_000, "max_length": 500},
        "model": {"kind": "rnn", "embedding": 128, "units": 128, "cell": "simple"},
    },
    "text_default": {"data": _REVIEWS, "model": {"kind": "rnn"}},
    "image_textbook": {
        "data": _CLOTHES,
        "model": {"kind": "cnn", "filters": [32], "units": [300, 100]},
    },
    "image_default": {"data": _CLOTHES, "model": {"kind": "cnn"}},
}


def bundle_of(name: str) -> Path:
    return PROJECT / "artifacts" / name / "bundle"


def build_models() -> None:
    if all(bundle_of(name).exists() for name in PIPELINES):
        return
    if not PROJECT.exists():
        subprocess.run([*FOURFOLD, "init", str(PROJECT), "--example", "empty"], check=True)
        _write_data()
    pipelines = {
        name: entry | {"train": entry.get("train", {}) | {"epochs": 1}}
        for name, entry in PIPELINES.items()
    }
    (PROJECT / "params.yaml").write_text(json.dumps({"pipelines": pipelines}, indent=2))
    subprocess.run([*FOURFOLD, "run"], cwd=PROJECT, check=True)


def _write_data() -> None:
    for name in ("churn.csv", "imdb.parquet", "fashion_mnist.npz"):
        write_dataset(name.partition(".")[0], RAW / name)
    reviews = duckdb.read_parquet(str(RAW / "imdb.parquet")).df()
    reviews.sample(2000, random_state=0)[["review", "sentiment"]].to_csv(
        RAW / "reviews.csv", index=False
    )
    clothes = np.load(RAW / "fashion_mnist.npz")
    np.savez(RAW / "clothes.npz", x=clothes["x_train"][:2000], y=clothes["y_train"][:2000])


@contextmanager
def serving(command: list[str]) -> Iterator[tuple[int, int]]:
    """Start a server that prints its address, and give its port and process id."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            found = re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())
            if found is None:
                raise SystemExit("The server didn't start.")
            yield int(found[1]), process.pid
        finally:
            process.terminate()


def serve_command(name: str) -> list[str]:
    return [*FOURFOLD, "serve", str(bundle_of(name)), "--port", "0"]


def connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=60)


def post(connection: http.client.HTTPConnection, body: bytes, path: str = "/predict") -> Any:
    """The status and the answer."""
    connection.request("POST", path, body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    return response.status, json.loads(response.read())


if __name__ == "__main__":
    build_models()
