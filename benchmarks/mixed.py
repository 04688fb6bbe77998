"""The defaults on mixed columns and on tags, beside scikit-learn on the same rows.

DATA is a folder that holds wines.csv.gz, houses.zip and emotions.csv.gz. See docs/benchmarks.md.
"""

import argparse
import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, r2_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fourfold.core.disk import read_json

from .commands import example_project, print_row, run

PARTS = ("train", "validation", "test")


def with_parts(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A column that gives every model the same rows."""
    places = np.random.default_rng(seed).permutation(len(frame)) / len(frame)
    return frame.assign(split=np.array(PARTS)[np.digitize(places, [0.7, 0.8])])


def fourfold(root: Path, name: str, data: Path, *words: str) -> tuple[dict[str, float], float]:
    run("fourfold", "add", name, "--data", data, "--set", "split.column=split", *words, cwd=root)
    seconds = run("dvc", "repro", f"export@{name}", cwd=root).seconds
    return read_json(root / "artifacts" / name / "metrics.json")["test"], seconds


def ridge(frame: pd.DataFrame, target: str) -> float:
    """The penalty is chosen on the validation rows."""
    inputs, texts = frame.drop(columns=[target, "split"]), ["description", "title"]
    numbers = inputs.select_dtypes("number").columns.tolist()
    columns = make_column_transformer(
        *((TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True), t) for t in texts),
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    train, held, test = (frame[frame["split"] == part] for part in PARTS)
    x = columns.fit_transform(train[inputs.columns])

    def score(model: Any, rows: Any) -> float:
        return r2_score(rows[target], model.predict(columns.transform(rows[inputs.columns])))

    models = [Ridge(alpha).fit(x, train[target]) for alpha in (0.3, 1, 3, 10, 30)]
    return score(max(models, key=lambda model: score(model, held)), test)


def wines(root: Path, data: Path, splits: int) -> None:
    for target in ("points", "price"):
        for seed in range(splits):
            frame = with_parts(pd.read_csv(data / "wines.csv.gz").dropna(subset=target), seed)
            frame.to_csv(table := root.parent / f"{target}{seed}.csv", index=False)
            ours, seconds = fourfold(
                root, table.stem, table, "--target", target, "--task=regression"
            )
            show(f"wines, {target}", seed, "R²", ours["r2"], ridge(frame, target), seconds)


def houses(root: Path, data: Path, splits: int) -> None:
    with zipfile.ZipFile(data / "houses.zip") as archive:
        archive.extractall(root.parent)
        frame = pd.read_csv(io.BytesIO(archive.read("houses/houses.csv")))
    for seed in range(splits):
        with_parts(frame, seed).to_csv(table := root.parent / "houses/houses.csv", index=False)
        photos = ["--drop", "frontal", "kitchen", "bedroom", "bathroom"]
        alone, _ = fourfold(root, f"table{seed}", table, "--target", "price", *photos)
        ours, seconds = fourfold(root, f"photos{seed}", table, "--target", "price")
        show("houses, price", seed, "R²", ours["r2"], alone["r2"], seconds)


def emotions(root: Path, data: Path, splits: int) -> None:
    """The rival's penalty and its one threshold are chosen on the validation rows."""
    ours, seconds = fourfold(root, "emotions", data / "emotions.csv.gz", "--target", "emotions")
    frame = pd.read_csv(data / "emotions.csv.gz", keep_default_na=False)
    tags = frame["emotions"].str.get_dummies(";").to_numpy()
    train, test = frame["split"] == "train", frame["split"] == "test"
    held = ~train & ~test
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    x = words.fit(frame["text"][train]).transform(frame["text"])
    choices = []
    for penalty in (1, 1 / 3, 1 / 10):
        model = OneVsRestClassifier(LogisticRegression(alpha=penalty, solver="liblinear"))
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of the solver
            chances = model.fit(x[train.to_numpy()], tags[train]).predict_proba(x)
        choices += [chances > threshold for threshold in np.arange(0.1, 0.55, 0.05)]
    best = max(choices, key=lambda chosen: f1_score(tags[held], chosen[held], average="micro"))
    for kind in ("micro", "macro"):
        theirs = float(f1_score(tags[test], best[test], average=kind))
        show("emotions", 0, f"{kind} F1", ours[f"{kind}_f1"], theirs, seconds)


def show(name: str, seed: int, metric: str, ours: float, theirs: float, seconds: float) -> None:
    print_row(name, seed, metric, f"{ours:.3f}", f"{theirs:.3f}", f"{seconds:.0f}")


def main() -> None:
    jobs = {"wines": wines, "houses": houses, "emotions": emotions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--sets", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    print_row("data", "split", "score", "Fourfold", "rival", "`dvc repro`, s")
    for name in arguments.sets:
        with example_project("empty") as root:
            jobs[name](root, arguments.data.resolve(), arguments.splits)


if __name__ == "__main__":
    main()
