"""Embedding beside `transformers` in PyTorch: the same encoder and cells, on all cores.

PYTHON is an interpreter that has torch and transformers. See docs/reference/pretrained.md.
"""

import argparse
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from fourfold.pretrained import choice
from fourfold.pretrained.building import build
from fourfold.pretrained.hub import fetch

from .commands import print_row, run

ENCODERS = {
    "L6": (choice.QUICK_ENGLISH, "text"),
    "L12": (choice.ENGLISH, "text"),
    "multilingual": (choice.MULTILINGUAL, "text"),
    "dinov2": (choice.PICTURES, "image"),
    "resnet": ("microsoft/resnet-50@34c2154c194f829b11125337b98c8f5f9965ff19", "image"),
}
TIMED = {"text": 2000, "image": 48}


def labelled(data: Path, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Cells and their classes, shuffled."""
    if kind == "text":
        frame = pd.read_csv(data / "intents.csv.gz").query("split == 'test'")
        cells, classes = np.array(frame["text"].tolist()), frame["intent"].tolist()
    else:
        with zipfile.ZipFile(data / "cifar10_small.zip") as archive:
            names = sorted(name for name in archive.namelist() if name.endswith(".jpg"))
            cells = np.array([Image.open(archive.open(name)).convert("RGB") for name in names])
        classes = [Path(name).parent.name for name in names]
    order = np.random.default_rng(0).permutation(len(cells))
    return cells[order], np.array(classes)[order]


def ours(name: str, kind: str, cells: np.ndarray) -> tuple[np.ndarray, float]:
    embedder = build(fetch(name, Path()), kind, list(cells[:16]))
    started = time.perf_counter()
    return embedder(list(cells)), time.perf_counter() - started


def theirs(python: str, name: str, dtype: str, cells: np.ndarray) -> tuple[np.ndarray, float]:
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "cells.npy"), Path(scratch, "vectors.npy")
        np.save(source, cells)
        script = Path(__file__).with_name("embedding_peer.py")
        seconds = run(python, script, name, dtype, source, target).result
        return np.load(target), seconds


def accuracy(vectors: np.ndarray, classes: np.ndarray) -> str:
    """Of logistic regression, over five folds."""
    scaled = (vectors - vectors.mean(axis=0)) / np.sqrt(vectors.var(axis=0).sum())
    model = LogisticRegression(alpha=0.1, max_iter=300)
    return f"{cross_val_score(model, scaled, classes).mean():.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "accuracy"])
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("python", metavar="PYTHON")
    parser.add_argument("--encoders", nargs="+", choices=ENCODERS, default=list(ENCODERS))
    parser.add_argument("--bfloat16", action="store_true", help="where the processor has it")
    arguments = parser.parse_args()
    is_speed = arguments.measure == "speed"
    dtypes = ["float32", *["bfloat16"] * arguments.bfloat16]
    print_row("encoder", "Fourfold", *(f"`transformers`, {dtype}" for dtype in dtypes))
    for key in arguments.encoders:
        name, kind = ENCODERS[key]
        cells, classes = labelled(arguments.data, kind)
        cells = cells[: TIMED[kind]] if is_speed else cells
        results = [ours(name, kind, cells)]
        results += [theirs(arguments.python, name, dtype, cells) for dtype in dtypes]
        if is_speed:
            print_row(key, *(f"{1000 * seconds / len(cells):.3g} ms" for _, seconds in results))
        else:
            print_row(key, *(accuracy(vectors, classes) for vectors, _ in results))


if __name__ == "__main__":
    main()
