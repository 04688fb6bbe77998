"""The exported network and the baselines, put through the same held-out rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..baselines.stored import Baseline
from ..bundle.network import OnnxNetwork
from ..data.dataset import Dataset, Raw
from ..data.encoder import Encoder
from ..data.splitting import Split
from ..errors import FourfoldError
from .decision import Decision
from .judging import Judge
from .metrics import HIGHER_IS_BETTER, Answers, score_answers
from .resampling import Samples

_CHUNK_ROWS = {"table": 50_000, "text": 5_000, "image": 250}
_CHUNK_CELLS = 4_000_000


@dataclass(frozen=True)
class ExportedModel:
    """Raw rows in, outputs out, through the same encoder and ONNX file that ship."""

    encoder: Encoder
    network: OnnxNetwork

    def __call__(self, raw: Raw) -> np.ndarray:
        outputs = self.network(self.encoder.transform(raw))
        if not np.isfinite(outputs).all():
            raise FourfoldError(
                "The network's answers for some held-out rows are not finite numbers. "
                "Lower train.learning_rate, or set train.clip_norm."
            )
        if self.encoder.schema.task == "regression":
            return self.encoder.decode_values(outputs)
        return outputs


@dataclass(frozen=True)
class Assessment:
    dataset: Dataset
    split: Split
    judge: Judge
    model: ExportedModel
    decision: Decision
    validation: Answers
    test: Answers
    baselines: list[tuple[Baseline, Answers]]
    samples: Samples  # of the test rows

    @cached_property
    def strongest(self) -> tuple[Baseline, Answers]:
        """The best baseline on the test rows, so that a win over it is a win over them all."""
        metric = self.judge.metric
        sign = 1 if HIGHER_IS_BETTER[metric] else -1
        return max(self.baselines, key=lambda pair: sign * score_answers(metric, pair[1]))


def assess(
    dataset: Dataset,
    split: Split,
    model: ExportedModel,
    baselines: list[Baseline],
    judge: Judge,
    *,
    weighted: bool,
) -> Assessment:
    """Each model's decision is settled on the validation rows, then scored on the test rows."""
    test = in_chunks(model, dataset, split.test)
    validation = in_chunks(model, dataset, split.validation) if len(split.validation) else test[:0]
    known, unseen = dataset.targets[split.validation], dataset.targets[split.test]
    decision = judge.decide(validation, known, weighted=weighted)
    return Assessment(
        dataset=dataset,
        split=split,
        judge=judge,
        model=model,
        decision=decision,
        validation=judge.answers(decision, validation, known),
        test=judge.answers(decision, test, unseen),
        baselines=[(each, baseline_answers(each, dataset, split, judge)) for each in baselines],
        samples=resample(dataset, split.test),
    )


def baseline_answers(baseline: Baseline, dataset: Dataset, split: Split, judge: Judge) -> Answers:
    decision = judge.decide(baseline.validation, dataset.targets[split.validation])
    return judge.answers(decision, baseline.test, dataset.targets[split.test])


def resample(dataset: Dataset, rows: np.ndarray) -> Samples:
    return Samples.bootstrap(len(rows), None if dataset.groups is None else dataset.groups[rows])


def chunk_rows(dataset: Dataset) -> int:
    """How many raw rows to hold at once."""
    schema = dataset.schema
    return min(_CHUNK_ROWS[schema.kind], _CHUNK_CELLS // max(len(schema.columns), 1))


def raw_chunks(dataset: Dataset, rows: np.ndarray) -> Iterator[Raw]:
    size = chunk_rows(dataset)
    for start in range(0, len(rows), size):
        yield dataset.raw(rows[start : start + size])


def in_chunks(
    function: Callable[[Raw], np.ndarray], dataset: Dataset, rows: np.ndarray
) -> np.ndarray:
    return np.concatenate([function(raw) for raw in raw_chunks(dataset, rows)])
