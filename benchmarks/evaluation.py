"""The scores' intervals, beside the loop over scikit-learn's metrics that a user would write."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from fourfold.tasks.machinery.runner import run_stage
from sklearn import metrics

from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.datasets import write_dataset
from fourfold.evaluation.baselines.stored import open_baselines
from fourfold.targets.decision import Decision
from fourfold.targets.resampling import RESAMPLES, Samples, interval

_CHURN = {"data": {"path": "churn.csv", "target": "Exited"}, "model": {"kind": "ann", "units": 6}}
_RIVAL_RESAMPLES = 200


def main() -> None:
    with TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "params.yaml").write_text(json.dumps({"pipelines": {"churn": _CHURN}}))
        write_dataset("churn", root / "churn.csv")
        for step in ("configure", "ingest", "split", "encode", "baselines"):
            run_stage(root, step, "churn")
        _compare_intervals(PipelinePaths(root, "churn"))


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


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


if __name__ == "__main__":
    main()
