"""The default model on tables, beside CatBoost's and AutoGluon's defaults on the same rows.

DATA are folders that hold the files below. PEERS is a Python with both installed.
See docs/benchmarks.md.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split

from .commands import example_project, print_row, run

TABLES = {
    "penguins": ("penguins.csv", "species"),
    "titanic": ("titanic_train.csv", "Survived"),
    "concrete": ("concrete.csv.gz", "strength"),
    "insurance": ("insurance.csv", "charges"),
    "winequality": ("winequality-red.csv", "quality"),
    "abalone": ("abalone.csv.gz", "rings"),
    "bank": ("bank.csv", "y"),
    "spambase": ("spambase.csv.gz", "type"),
    "phoneme": ("phoneme.csv.gz", "oral"),
    "churn": ("churn.csv", "Exited"),
    "letters": ("letters.csv.gz", "letter"),
    "california": ("california_housing.csv", "MedHouseVal"),
    "adult": ("adult.csv.gz", "class"),
    "diamonds": ("diamonds.csv.gz", "price"),
}
PEERS = ("catboost", "autogluon")
ERRORS = {"regression": "RMSE", "binary": "1 - ROC AUC", "multiclass": "log loss"}


def error(task: str, truth: pd.Series, answers: pd.DataFrame) -> float:
    """`answers` has `prediction`, or `probability_CLASS` for each class."""
    if task == "regression":
        return root_mean_squared_error(truth, answers["prediction"])
    chances = answers.filter(like="probability_")
    is_right = (
        chances.columns.to_numpy() == ("probability_" + truth.astype(str)).to_numpy()[:, None]
    )
    if task == "binary":
        return 1 - roc_auc_score(is_right[:, 0], chances.iloc[:, 0])
    return float(-np.log(np.maximum(chances.to_numpy()[is_right], 1e-15)).mean())


def contest(name: str, source: Path, peers: Path | None) -> dict[str, tuple[float, float]]:
    """Each tool's error, and its seconds from the file to the test rows' predictions."""
    frame, target = pd.read_csv(source, sep=None, engine="python"), TABLES[name][1]
    with example_project("empty") as root:
        paths, folder = PipelinePaths(root, name), root.parent
        seconds = run(
            "fourfold", "add", name, "--data", source, "--target", target, cwd=root
        ).seconds
        seconds += run("dvc", "repro", cwd=root).seconds
        dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
        # The peers get the columns that Fourfold kept, so that no identifier misleads them.
        frame = frame[[*(column.name for column in dataset.columns), target]]
        is_test = np.isin(frame.index, dataset.places.brief()[split.test] - 2)
        frame[~is_test].to_csv(folder / "train.csv", index=False)
        frame[is_test].drop(columns=target).to_csv(folder / "test.csv", index=False)
        task, answers = dataset.targets[0].task, folder / "answers.csv"
        seconds += run(
            "fourfold", "predict", name, folder / "test.csv", "-o", answers, cwd=root
        ).seconds

        def scored(seconds: float) -> tuple[float, float]:
            return error(task, frame[target][is_test], pd.read_csv(answers)), seconds

        found = {"fourfold": scored(seconds)}
        script = Path(__file__).with_name("table_peers.py")
        for peer in PEERS if peers else ():
            found[peer] = scored(run(peers, "-P", script, peer, target, task, cwd=folder).seconds)
        row_ms = run("python", "-c", _ONE_ROW, paths.bundle, folder / "test.csv").result
        print_row(
            name,
            f"{len(frame):,}",
            ERRORS[task],
            *(f"{each:.4g}" for each, _ in found.values()),
            *(f"{each:.0f}" for _, each in found.values()),
            f"{row_ms:.2f}",
            f"{(paths.bundle / 'model.onnx').stat().st_size / 1e6:.1f}",
            json.dumps(read_json(paths.blend / "weights.json")[0]),
        )
    return found


_ONE_ROW = """\
import statistics, sys, timeit, fourfold, pandas
model, rows = fourfold.load(sys.argv[1]), pandas.read_csv(sys.argv[2])[:300].to_dict("records")
print(1000 * statistics.median(timeit.timeit(lambda: model.predict(row), number=1) for row in rows))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA")
    parser.add_argument("--peers", type=Path, metavar="PEERS")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    tools = ["fourfold", *(PEERS if arguments.peers else ())]
    print_row(
        "table", "rows", "error", *tools, *(f"{t}, s" for t in tools), "a row, ms", "MB", "blend"
    )
    results = []
    for name in arguments.tables:
        places = (folder.resolve() / TABLES[name][0] for folder in arguments.data)
        results.append(contest(name, next(filter(Path.exists, places)), arguments.peers))
    errors, seconds = np.array([list(each.values()) for each in results]).T
    for place, peer in enumerate(tools[1:], 1):
        ratios = errors[0] / errors[place]
        print(
            f"Against {peer}: error {np.exp(np.log(ratios).mean()):.3f} "
            f"(worst {ratios.max():.3f}), time {seconds[0].sum() / seconds[place].sum():.2f}"
        )


if __name__ == "__main__":
    main()
