"""Each textbook recipe as Fourfold, as Keras plain and with its best flags, and in peers."""

import argparse
import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fourfold.core.disk import read_json

from .commands import Finished, editing, example_project, print_row, run, run_module, share_split

RECIPES = ("ann", "wide_deep", "rnn", "cnn")
_LONG_RUNS = {"steps_per_execution": 128}
_FLAGS = [_LONG_RUNS | {"jit_compile": False}, _LONG_RUNS | {"jit_compile": True}]


def shrink(raw: Path, share: float) -> None:
    """Keep a share of the reviews and the pictures, on which plain Keras takes many minutes."""
    reviews = pd.read_parquet(raw / "imdb.parquet").groupby(["split", "sentiment"])
    reviews.sample(frac=share, random_state=0).to_parquet(raw / "imdb.parquet", index=False)
    pictures = dict(np.load(raw / "fashion_mnist.npz"))
    kept = {name: array[: int(len(array) * share)] for name, array in pictures.items()}
    np.savez(raw / "fashion_mnist.npz", **kept)


def steady(*runs: Finished) -> float:
    return statistics.median(seconds for each in runs for seconds in each.result["epochs"][1:])


def compile_seconds(*runs: Finished) -> float:
    return statistics.median(each.result["epochs"][0] - steady(each) for each in runs)


def peer_runs(python: str, raw: Path, recipe: str, held: int) -> Iterator[tuple[str, Finished]]:
    """On the arrays that the Keras script has."""
    from .plain_keras import RECIPES

    (inputs, _, targets, _), _, _ = RECIPES[recipe](raw)
    parts = {"train": slice(held, None), "held": slice(held)}
    arrays: dict[str, Any] = {f"{name}_x": inputs[part] for name, part in parts.items()}
    arrays |= {f"{name}_y": targets[part] for name, part in parts.items()}
    np.savez(file := raw / "peers.npz", **arrays)
    ways = {"PyTorch": ["torch"], "JAX": ["jax"]}
    ways |= {"JAX, by length": ["jax", "by-length"]} if recipe == "rnn" else {}
    for title, (script, *more) in ways.items():
        path = Path(__file__).with_name(f"{script}_peer.py")
        epochs = 2 if recipe in ("rnn", "cnn") else 20
        yield title, run(python, "-P", path, recipe, file, epochs, *more)


def compare(root: Path, recipe: str, epochs: int | None, seeds: int, peers: str | None) -> None:
    def fourfold(seed: int) -> tuple[Finished, dict]:
        with editing(root, recipe) as pipeline:
            pipeline["train"] |= {"seed": seed, "epochs": epochs or pipeline["train"]["epochs"]}
        whole = run("dvc", "repro", f"export@{recipe}", cwd=root)
        return whole, read_json(root / "artifacts" / recipe / "metrics.json")

    def keras(flags: dict, seed: int, count: int | None = None) -> Finished:
        tuned = read_json(root / "data" / "processed" / recipe / "tuned.json")
        count, held = count or tuned["train"]["epochs"], metrics["rows"]["validation"]
        raw = root / "data" / "raw"
        return run_module("plain_keras", recipe, raw, json.dumps(flags), count, seed, held)

    def in_turn(flags: dict, seed: int) -> Finished:
        """The machine's speed drifts, so Fourfold's epochs are timed between Keras's runs."""
        finished = keras(flags, seed)
        alone.append(run_module("loop_alone", root, recipe))
        return finished

    def show(name: str, loops: list[Finished], wholes: list[Finished], scores: list[float]) -> None:
        print_row(
            recipe,
            name,
            f"{steady(*loops):.4f}",
            f"{steady(*loops) / steady(*alone):.1f}x",
            f"{compile_seconds(*loops):.1f}",
            f"{statistics.median(each.seconds for each in wholes):.1f}" if wholes else "",
            f"{max(each.peak_megabytes for each in wholes or loops):.0f}",
            " ".join(f"{score:.3f}" for score in scores),
        )

    ours = [fourfold(seed) for seed in range(seeds)]
    metrics = ours[0][1]
    if recipe in ("ann", "wide_deep"):
        share_split(root, recipe)
    alone = [run_module("loop_alone", root, recipe)]
    plain = [in_turn({}, 0)]
    # A short trial picks the flags. The other seeds run the faster way, which computes the same.
    trials = [(flags, keras(flags, 0, 2 if steady(*plain) > 5 else 5)) for flags in _FLAGS]
    flags, trial = min(trials, key=lambda pair: steady(pair[1]))
    flags_help = steady(trial) < steady(*plain)
    flagged = [in_turn(flags, seed) for seed in range(seeds)] if flags_help else []
    plain += [] if flags_help else [in_turn({}, seed) for seed in range(1, seeds)]

    held = metrics["rows"]["validation"]
    others = dict(peer_runs(peers, root / "data" / "raw", recipe, held)) if peers else {}

    metric = "mse" if recipe == "wide_deep" else "accuracy"
    name = f"Fourfold, {max(each.result['saving'] for each in alone):.1%} on checkpoints"
    # Only the first run is whole: the other seeds reuse its prepared data.
    show(name, alone, [ours[0][0]], [each["test"][metric] for _, each in ours])
    show("plain `fit`", plain, plain, [each.result["score"] for each in plain])
    name = "best flags" + (", XLA" if flags["jit_compile"] else "")
    show(name, flagged or [trial], flagged, [each.result["score"] for each in flagged])
    for title, finished in others.items():
        show(title, [finished], [], [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=RECIPES)
    parser.add_argument("--epochs", type=int, help="instead of each recipe's own; at least 2")
    parser.add_argument("--share", type=float, help="of the reviews and pictures to keep")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", help="a Python that has torch, jax and optax")
    arguments = parser.parse_args()
    columns = ["s an epoch", "against Fourfold", "compile s", "whole s", "peak MB", "test scores"]
    print_row("recipe", "run as", *columns)
    with example_project("textbook") as root:
        if arguments.share:
            shrink(root / "data" / "raw", arguments.share)
            run("dvc", "commit", "--force", "fetch", cwd=root)
        for recipe in arguments.recipes:
            compare(root, recipe, arguments.epochs, arguments.seeds, arguments.peers)


if __name__ == "__main__":
    main()
