"""Data that is large beside the memory, through every stage under a cap.

`python -m benchmarks.size rows|texts|images` runs one part.
"""

import json
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from fourfold.tasks.graph import STEPS

from .caps import run_capped
from .commands import FOURFOLD, run
from .ingestion import made_table

TABLE_ROWS, TEXTS, IMAGES = 20_000_000, 1_000_000, 244_141
IMAGE_SHAPE = (64, 64, 3)
_PART_ROWS = 250_000


def append_csv(frame: pd.DataFrame, path: Path) -> None:
    part = path.with_suffix(".part")
    duckdb.from_df(frame).write_csv(str(part), header=not path.exists())
    with part.open("rb") as source, path.open("ab") as whole:
        shutil.copyfileobj(source, whole)
    part.unlink()


def write_rows(path: Path, count: int) -> None:
    """With an id and a timestamp, whose different values alone would outgrow the cap."""
    for start in range(0, count, _PART_ROWS):
        frame, random = made_table(_PART_ROWS, seed=start), np.random.default_rng([1, start])
        frame.insert(0, "customer", [f"C{row:09}" for row in range(start, start + len(frame))])
        seconds = random.integers(0, 200_000_000, len(frame))
        frame.insert(6, "joined", np.datetime64("2018-01-01T00:00:00") + seconds)
        append_csv(frame, path)


def write_texts(path: Path, count: int) -> None:
    """20 to 60 made-up words, as frequent as a language's. A few in each tell its class."""
    random = np.random.default_rng(0)
    letters = random.choice([*"abcdefghijklmnopqrstuvwxyz"], (200_000, 9)).tolist()
    words = np.array(["".join(each[: 3 + n % 7]) for n, each in enumerate(letters)], object)
    for _ in range(count // _PART_ROWS):
        labels = random.integers(0, 4, _PART_ROWS)
        ranks = random.zipf(1.2, (_PART_ROWS, 60)) % len(words)
        ranks[:, :3] = 100 + labels[:, None] * 30 + random.integers(0, 60, (_PART_ROWS, 3))
        lengths = random.integers(20, 61, _PART_ROWS).tolist()
        texts = [" ".join(row[:n]) for row, n in zip(words[ranks].tolist(), lengths, strict=True)]
        append_csv(pd.DataFrame({"text": texts, "topic": np.array([*"abcd"])[labels]}), path)


def write_images(path: Path, count: int) -> None:
    """Noise, brighter in the upper half for class 1. It is written in pieces, too."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, count)
    header = {"descr": "|u1", "fortran_order": False, "shape": (count, *IMAGE_SHAPE)}
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("x.npy", "w", force_zip64=True) as file:
            np.lib.format.write_array_header_1_0(file, header)
            for chunk in np.array_split(labels, count // 2000):
                pixels = random.integers(0, 128, (len(chunk), *IMAGE_SHAPE), np.uint8)
                pixels[chunk == 1, : IMAGE_SHAPE[0] // 2] += 64
                file.write(pixels.data)
        with archive.open("y.npy", "w") as file:
            np.save(file, labels)


def through_every_stage(path: Path, pipeline: dict[str, Any], cap: float) -> None:
    project = path.parent / "project"
    run("fourfold", "init", project, "--example", "empty")
    pipeline["data"]["path"] = str(path)
    (project / "params.yaml").write_text(json.dumps({"pipelines": {"large": pipeline}}))
    print(f"{path.name}, {path.stat().st_size / 1e9:.1f} GB, under {cap / 1e9:.1f} GB")
    for step in ("configure", *STEPS):
        ended = run_capped([*FOURFOLD, "stage", step, "large"], project, cap)
        if ended.status != 0:
            raise SystemExit(f"`{step}` failed or went over the cap. {ended.errors}")
        print(f"  {step:<12}{ended.seconds:7.1f} s{ended.peak_bytes / 1e6:7.0f} MB", flush=True)
    metrics = json.loads((project / "artifacts" / "large" / "metrics.json").read_text())
    print(f"  test accuracy {metrics['test']['accuracy']:.3f}")


def rows(folder: Path) -> None:
    write_rows(path := folder / "rows.csv", TABLE_ROWS)
    model = {"kind": "ann", "recipe": "tuned", "units": 16, "members": 1}
    train = {"epochs": 1, "batch_size": 2048}
    through_every_stage(path, {"data": {"target": "left"}, "model": model, "train": train}, 2e9)


def texts(folder: Path) -> None:
    write_texts(path := folder / "texts.csv", TEXTS)
    model = {"kind": "rnn", "recipe": "tuned", "embedding": 16, "units": 16}
    train = {"epochs": 1, "batch_size": 256}
    through_every_stage(path, {"data": {"target": "topic"}, "model": model, "train": train}, 2e9)


def images(folder: Path) -> None:
    write_images(path := folder / "images.npz", IMAGES)
    model = {"kind": "cnn", "filters": [4], "kernel_size": 4, "stride": 4, "units": 8}
    train = {"epochs": 1, "batch_size": 256}
    through_every_stage(path, {"data": {}, "model": model, "train": train}, 1.5e9)


PARTS = {"rows": rows, "texts": texts, "images": images}


def main() -> None:
    for name in [name for name in sys.argv[1:] if name in PARTS] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main()
