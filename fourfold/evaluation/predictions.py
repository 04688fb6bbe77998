"""`predictions.csv` and `resamples.json`: what the model said of the test rows."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.disk import for_each_target, write_json
from ..data.dataset import Dataset
from ..files.writers import write_chunks
from ..model.model import Model
from ..targets.answers import Answers, Json, entry
from ..targets.resampling import Samples
from .assessment import Assessment
from .stakes import decision_for

_CHUNK_CELLS = 500_000


def write_predictions(
    path: Path, dataset: Dataset, test: np.ndarray, model: Model, assessments: list[Assessment]
) -> None:
    """In the order of the user's data, where `row` finds each one."""

    def chunk(order: np.ndarray) -> pd.DataFrame:
        columns = {"row": dataset.places[test[order]].brief()}
        for head, found, truth in zip(model.heads, assessments, dataset.truths, strict=True):
            target, truth = head.target, truth[test[order]]
            actual = pd.Series(target.written(truth).tolist(), dtype=object)
            name = head.columns[0].replace("prediction", "actual", 1)
            columns[name] = actual.where(target.known(truth)).to_numpy()
            scores = target.scores(found.outputs[order], head.decision)
            decision = decision_for(model, model.heads.index(head), dataset, test[order])
            columns |= zip(head.columns, target.columns(scores, decision), strict=True)
        # Further digits would be noise, and double the file.
        short = [name for name in columns if name.startswith(("probability", "confidence"))]
        return pd.DataFrame(columns).astype(dict.fromkeys(short, np.float32))

    cells = len(test) * (3 + model.encoder.layout.outputs)
    write_chunks(map(chunk, np.array_split(np.argsort(test), cells // _CHUNK_CELLS + 1)), path)


def write_resamples(path: Path, dataset: Dataset, assessments: list[Assessment]) -> None:
    entries = {}
    for each in assessments:
        places = dataset.places[each.split.test]
        entries[each.judge.target.name] = resampled(
            each.test, each.judge.metrics, each.samples, [places.files, places.lines]
        )
    write_json(path, for_each_target(entries), indent=None)


def resampled(
    answers: Answers, metrics: Iterable[str], samples: Samples, places: list[np.ndarray]
) -> Json:
    """Builds with one digest have the same test rows, and drew the same resamples of them."""
    digest = hashlib.sha256()
    for array in (*places, answers.truth, samples.blocks):
        digest.update(np.ascontiguousarray(array, np.float64).data)
    scores = {
        name: [entry(score)["value"] for score in answers.resampled(name, samples).tolist()]
        for name in metrics
    }
    return {"rows": len(answers), "digest": digest.hexdigest()[:16], "scores": scores}
