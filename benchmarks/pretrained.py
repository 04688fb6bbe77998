"""What `fourfold add` writes for small sets of texts and photos, from the command to a bundle.

DATA is a folder that holds cifar10_small.zip, houses.zip, intents.csv.gz and emotions.csv.gz.
See docs/reference/pretrained.md.
"""

import argparse
import time
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.preprocessing import StandardScaler

import fourfold
from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.data.vectors import Embeddable
from fourfold.pretrained import choice
from fourfold.pretrained.building import build
from fourfold.pretrained.hub import fetch

from .commands import editing, example_project, print_row, run

GIVEN = ("--set", "split.column=split")
RIVALS = (choice.PICTURES, "timm/resnet18.a1_in1k", "microsoft/resnet-50")


def built(root: Path, name: str, data: Path, score: str, *words: str, tuned: bool = False) -> float:
    seconds = run("fourfold", "add", name, "--data", data, *words, cwd=root).seconds
    if tuned:
        with editing(root, name) as pipeline:
            pipeline["train"]["fine_tune"] = True
    seconds += run("dvc", "repro", f"export@{name}", cwd=root).seconds
    found = read_json(PipelinePaths(root, name).metrics)["test"][score]
    print_row(name, score, f"{found:.4f}", f"{seconds:.0f}")
    return found


def cifar(root: Path, data: Path) -> None:
    built(root, "cifar10_small", data / "cifar10_small.zip", "accuracy")


def _photos(root: Path, data: Path) -> Path:
    with zipfile.ZipFile(data / "houses.zip") as archive:
        archive.extractall(root.parent)
    return root.parent / "houses" / "photos"


def rooms(root: Path, data: Path) -> None:
    built(root, "rooms", _photos(root, data), "accuracy")


def rooms_rivals(root: Path, data: Path) -> None:
    """Logistic regression on each encoder's float32 vectors, with the same test rows."""
    run("fourfold", "add", "rooms", "--data", _photos(root, data), cwd=root)
    run("dvc", "repro", "split@rooms", cwd=root)
    paths = PipelinePaths(root, "rooms")
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    known, [truth] = np.concatenate([split.train, split.validation]), dataset.truths
    for name in RIVALS:
        embedder = build(fetch(name, root), "image", [])
        blocks = Embeddable(dataset, "image", np.arange(len(dataset))).blocks()
        vectors: Any = StandardScaler().fit_transform(np.vstack([*map(embedder, blocks)]))
        model = LogisticRegressionCV(Cs=np.logspace(-3, 0, 4), max_iter=300)
        score = model.fit(vectors[known], truth[known]).score(
            vectors[split.test], truth[split.test]
        )
        print_row(f"rooms, {name.partition('@')[0]}", "accuracy", f"{score:.4f}", "")


def few_intents(root: Path, data: Path) -> None:
    """The set's own validation rows are left out, so ten of a class are all that it learns from."""
    frame = pd.read_csv(data / "intents.csv.gz")
    few = frame.query("split == 'train'").groupby("intent").head(10)
    pd.concat([few, frame.query("split == 'test'")]).to_csv(root.parent / "few.csv", index=False)
    built(root, "few_intents", root.parent / "few.csv", "accuracy", "--target", "intent", *GIVEN)
    model, seconds = fourfold.load(PipelinePaths(root, "few_intents").bundle), []
    for text in frame["text"].sample(500, random_state=0):
        started = time.perf_counter()
        model.predict(text)
        seconds.append(time.perf_counter() - started)
    print_row("one text", "ms: median, 99th", np.percentile(seconds, [50, 99]).round(5) * 1e3, "")


def intents(root: Path, data: Path) -> None:
    built(root, "intents", data / "intents.csv.gz", "accuracy", "--target", "intent", *GIVEN)


def emotions_tuned(root: Path, data: Path) -> None:
    words = "--target", "emotions", *GIVEN
    built(root, "emotions", data / "emotions.csv.gz", "macro_f1", *words, tuned=True)


def main() -> None:
    each = (cifar, rooms, rooms_rivals, few_intents, intents, emotions_tuned)
    jobs = {job.__name__: job for job in each}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--sets", nargs="+", choices=jobs, default=list(jobs))
    arguments = parser.parse_args()
    print_row("data", "score", "on the test rows", "from `add` to a bundle, s")
    for name in arguments.sets:
        with example_project("empty") as root:
            jobs[name](root, arguments.data.resolve())


if __name__ == "__main__":
    main()
