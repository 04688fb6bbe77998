"""The baselines and the intervals, each beside the scikit-learn script that a user would write."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from fourfold.tasks.baselines import baselines
from fourfold.tasks.machinery.runner import run_stage
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.datasets import write_dataset
from fourfold.evaluation.baselines.stored import open_baselines
from fourfold.targets.decision import Decision
from fourfold.targets.resampling import RESAMPLES, Samples, interval

_IDENTIFIERS = ["RowNumber", "CustomerId", "Surname"]
_PIPELINES: dict[str, dict[str, Any]] = {
    "churn": {
        "data": {"path": "churn.csv", "target": "Exited", "drop": _IDENTIFIERS},
        "model": {"kind": "ann", "layers": 2, "units": 6},
    },
    "california_housing": {
        "data": {"path": "california_housing.csv", "target": "MedHouseVal"},
        "model": {"kind": "wide_deep"},
    },
    "imdb": {
        "data": {"path": "imdb.parquet", "text": "review", "target": "sentiment"},
        "split": {"column": "split"},
        "model": {"kind": "rnn"},
    },
}
_RIVAL_RESAMPLES = 200


def main() -> None:
    with TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "params.yaml").write_text(json.dumps({"pipelines": _PIPELINES}))
        for name, pipeline in _PIPELINES.items():
            write_dataset(name, root / pipeline["data"]["path"])
            for step in ("configure", "ingest", "split"):
                run_stage(root, step, name)
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        for name, metric, rival in (
            ("churn", "roc_auc", HistGradientBoostingClassifier(random_state=0)),
            ("california_housing", "rmse", HistGradientBoostingRegressor(random_state=0)),
            ("imdb", "accuracy", make_pipeline(words, LogisticRegression(C=30, max_iter=300))),
        ):
            _compare_baseline(PipelinePaths(root, name), metric, rival)
        _compare_intervals(PipelinePaths(root, "churn"))
        _time_stages(root, "churn")


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _compare_baseline(paths: PipelinePaths, metric: str, rival: Any) -> None:
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    _, our_time = _timed(partial(baselines, paths))
    ours = open_baselines(paths.baselines / "0")[-1].test
    (target,), (truth,), cells = dataset.targets, dataset.truths, dataset.read()
    frame = pd.DataFrame({name: each.tolist() for name, each in cells.columns.items()})
    labels = dict.fromkeys(frame.select_dtypes(exclude="number"), "category")
    rows = frame.iloc[:, 0] if dataset.columns[0].type == "text" else frame.astype(labels)

    def fit_and_predict() -> np.ndarray:
        rival.fit(rows.iloc[split.train], truth[split.train])
        return getattr(rival, "predict_proba", rival.predict)(rows.iloc[split.test])

    theirs, their_time = _timed(fit_and_predict)
    outputs = ours, theirs.reshape(len(theirs), -1)[:, -target.width :]
    scores = [target.answers(each, truth[split.test], Decision()).score(metric) for each in outputs]
    print(
        f"{paths.name} {metric}: ours {scores[0]:.4f} ({our_time:.1f} s for all baselines), "
        f"scikit-learn {scores[1]:.4f} ({their_time:.1f} s for this one)"
    )


def _compare_intervals(paths: PipelinePaths) -> None:
    dataset = Dataset.open(paths.ingested)
    (target,), targets = dataset.targets, dataset.truths[0][Split.open(paths.split).test]
    answers = target.answers(open_baselines(paths.baselines / "0")[-1].test, targets, Decision())
    chance, chosen = answers.scores[:, 1], answers.chosen
    pairs = [
        (metrics.accuracy_score, chosen),
        (metrics.balanced_accuracy_score, chosen),
        (metrics.roc_auc_score, chance),
        (metrics.average_precision_score, chance),
        (metrics.f1_score, chosen),
        (metrics.log_loss, chance),
    ]

    def ours() -> list[Any]:
        samples = Samples.bootstrap(len(targets))
        return [interval(answers.resampled(name, samples)) for name in target.metrics]

    def theirs() -> np.ndarray:
        draws = np.random.default_rng(0).integers(
            len(targets), size=(_RIVAL_RESAMPLES, len(targets))
        )
        scores = [[scorer(targets[rows], said[rows]) for scorer, said in pairs] for rows in draws]
        return np.quantile(scores, [0.025, 0.975], axis=0).T

    (our_ends, our_time), (their_ends, their_time) = _timed(ours), _timed(theirs)
    print(
        f"intervals of six scores: ours {our_time:.3f} s for {RESAMPLES} resamples, a loop "
        f"{their_time:.1f} s for {_RIVAL_RESAMPLES}; "
        f"the ends differ by {np.abs(our_ends - their_ends).max():.4f} at most"
    )


def _time_stages(root: Path, name: str) -> None:
    def stage(step: str) -> None:
        command = [sys.executable, "-m", "fourfold.cli.main", "stage", step, name]
        subprocess.run(command, cwd=root, check=True, capture_output=True)

    for step in ("encode", "tune", "train"):
        stage(step)
    for step in ("baselines", "evaluate"):
        seconds = np.median([_timed(partial(stage, step))[1] for _ in range(3)])
        print(f"fourfold stage {step} {name}, start-up included: {seconds:.2f} s")


if __name__ == "__main__":
    main()
