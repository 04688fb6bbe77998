"""The textbook search, by Fourfold and by `GridSearchCV(n_jobs=-1)` over plain Keras."""

import argparse
import time
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV

from .commands import example_project, print_row, run, share_split


class KerasClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, units: int = 16, layers: int = 1, epochs: int = 50) -> None:
        self.units, self.layers, self.epochs = units, layers, epochs

    def fit(self, features: np.ndarray, targets: np.ndarray) -> Self:
        from .plain_keras import dense_classifier

        self.classes_ = np.unique(targets)
        self.model_ = dense_classifier(self.units, self.layers)
        self.model_.compile("adam", "binary_crossentropy", metrics=["accuracy"])
        self.model_.fit(features, targets, batch_size=10, epochs=self.epochs, verbose=0)
        return self

    def predict(self, features: np.ndarray) -> np.ndarray:
        return (self.model_(features).numpy()[:, 0] > 0.5).astype(int)


def grid_search(root: Path, epochs: list[int], **narrower: list[int]) -> tuple[float, np.ndarray]:
    """Its seconds and its mean scores, on the rows that Fourfold's search had."""
    from .plain_keras import churn_table, standardised

    split = share_split(root, "ann_search")
    features, _, targets, _ = standardised(*churn_table(split.parent), split)
    held = len(np.load(split)["validation"])
    grid = {"units": [16, 32, 64, 128], "layers": [1, 2], "epochs": epochs} | narrower
    started = time.perf_counter()
    search = GridSearchCV(KerasClassifier(), grid, cv=3, n_jobs=-1, refit=False)
    search.fit(features[held:], targets[held:])
    return time.perf_counter() - started, search.cv_results_["mean_test_score"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--estimate",
        action="store_true",
        help="run GridSearchCV at two small numbers of epochs, and extend the line through them",
    )
    arguments = parser.parse_args()
    with example_project("textbook") as root:
        whole = run("dvc", "repro", "export@ann_search", cwd=root)
        run("rm", "-r", root / ".fourfold" / "ann_search")
        stage = run("fourfold", "stage", "tune", "ann_search", cwd=root)
        ours = pd.read_csv(root / "artifacts" / "ann_search" / "trials.csv")
        print_row("search", "seconds", "best accuracy", "mean of all 16")
        scores = (f"{ours['mean'].max():.4f}", f"{ours['mean'].mean():.4f}")
        print_row("Fourfold's `tune` stage", f"{stage.seconds:.1f}", *scores)
        print_row("its whole `dvc repro`", f"{whole.seconds:.1f}", *scores)
        if arguments.estimate:
            grid_search(root, [1], units=[16], layers=[1])  # starts the workers
            short, long = (grid_search(root, [epochs])[0] for epochs in (1, 4))
            seconds = sum(short + (long - short) / 3 * (epochs - 1) for epochs in (50, 100))
            print_row("`GridSearchCV`, estimated", f"{seconds:.0f}", "", "")
        else:
            seconds, means = grid_search(root, [50, 100])
            scores = (f"{means.max():.4f}", f"{means.mean():.4f}")
            print_row("`GridSearchCV`", f"{seconds:.0f}", *scores)
        print(
            f"{seconds / stage.seconds:.0f}x the stage, {seconds / whole.seconds:.0f}x the whole."
        )


if __name__ == "__main__":
    main()
