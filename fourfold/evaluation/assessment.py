"""The exported model and the baselines, put through the same held-out rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.errors import FourfoldError
from ..data.dataset import Dataset
from ..data.splitting import Split
from ..model.model import Model
from ..targets.answers import Answers, cost
from ..targets.decision import Decision
from ..targets.judging import Judge
from ..targets.resampling import Samples
from .baselines.stored import Baseline


@dataclass(frozen=True)
class Assessment:
    """Of one target, on the rows that have it."""

    judge: Judge
    split: Split
    decision: Decision
    outputs: np.ndarray  # for all test rows
    validation: Answers
    test: Answers
    baselines: list[tuple[Baseline, Answers]]
    samples: Samples  # of the test rows

    @cached_property
    def strongest(self) -> tuple[Baseline, Answers]:
        """The best baseline on the test rows, so that a win over it is a win over them all."""
        metric = self.judge.metric
        return min(self.baselines, key=lambda pair: cost(metric, pair[1].score(metric)))


def assess(
    dataset: Dataset,
    split: Split,
    model: Model,
    baselines: list[list[Baseline]],
    judges: list[Judge],
    *,
    weighted: bool,
) -> list[Assessment]:
    """Each model's decision is settled on the validation rows, then scored on the test rows."""
    validation, test = (model.outputs_in(dataset, rows) for rows in (split.validation, split.test))
    if not all(np.isfinite(outputs).all() for outputs in (*validation, *test)):
        raise FourfoldError(
            "The network's answers for some held-out rows are not finite numbers. "
            "Lower train.learning_rate, or choose a bounded model.activation such as tanh."
        )

    def assessment(place: int, judge: Judge) -> Assessment:
        truth = dataset.truths[place]
        own = split.among(judge.target.known(truth))
        decision = judge.decide(validation[place], truth[split.validation], weighted=weighted)
        return Assessment(
            judge,
            own,
            decision,
            test[place],
            judge.answers(decision, validation[place], truth[split.validation]),
            judge.answers(decision, test[place], truth[split.test]),
            [(each, baseline_answers(each, truth, split, judge)) for each in baselines[place]],
            resample(dataset, own.test),
        )

    return [assessment(place, judge) for place, judge in enumerate(judges)]


def baseline_answers(baseline: Baseline, truth: np.ndarray, split: Split, judge: Judge) -> Answers:
    decision = judge.decide(baseline.validation, truth[split.validation])
    return judge.answers(decision, baseline.test, truth[split.test])


def resample(dataset: Dataset, rows: np.ndarray) -> Samples:
    return Samples.bootstrap(len(rows), None if dataset.groups is None else dataset.groups[rows])
