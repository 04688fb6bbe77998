"""The exported model and the baselines, put through the same held-out rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.errors import FourfoldError
from ..data.dataset import Dataset
from ..data.splitting import Split
from ..targets.answers import Answers, cost
from ..targets.decision import Decision
from ..targets.judging import Judge
from ..targets.resampling import Samples
from .baselines.stored import Baseline


@dataclass(frozen=True)
class Outputs:
    """One model's, for each target, on rows that it didn't learn from."""

    held_out: list[np.ndarray]
    test: list[np.ndarray]
    retrained: list[np.ndarray] | None = None  # for the test rows, by fits on all rows before them


@dataclass(frozen=True)
class Assessment:
    """Of one target, on the rows that have it."""

    judge: Judge
    split: Split
    decision: Decision
    outputs: np.ndarray  # for all test rows
    held_out: Answers
    test: Answers
    network: Answers | None  # for the test rows, unless the model is the network alone
    retrained: Answers | None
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
    held_out_rows: np.ndarray,
    model: Outputs,
    network: Outputs | None,
    baselines: list[list[Baseline]],
    judges: list[Judge],
    *,
    weighted: bool,
) -> list[Assessment]:
    """Each model's decision is settled on held-out rows, then scored on the test rows."""
    if not all(np.isfinite(outputs).all() for outputs in (*model.held_out, *model.test)):
        raise FourfoldError(
            "The network's answers for some held-out rows are not finite numbers. "
            "Lower train.learning_rate, or choose a bounded model.activation such as tanh."
        )

    def assessment(place: int, judge: Judge) -> Assessment:
        truth = dataset.truths[place]
        own = split.among(judge.target.known(truth))
        settling, testing = judge.of_rows(held_out_rows), judge.of_rows(split.test)

        def judged(outputs: Outputs) -> tuple[Decision, Answers]:
            held_out, test = outputs.held_out[place], outputs.test[place]
            decision = settling.decide(held_out, truth[held_out_rows], weighted=weighted)
            return decision, testing.answers(decision, test, truth[split.test])

        decision, test = judged(model)
        return Assessment(
            judge,
            own,
            decision,
            model.test[place],
            settling.answers(decision, model.held_out[place], truth[held_out_rows]),
            test,
            network and judged(network)[1],
            testing.answers(decision, model.retrained[place], truth[split.test])
            if model.retrained
            else None,
            [(each, baseline_answers(each, truth, split, judge)) for each in baselines[place]],
            resample(dataset, own.test),
        )

    return [assessment(place, judge) for place, judge in enumerate(judges)]


def baseline_answers(baseline: Baseline, truth: np.ndarray, split: Split, judge: Judge) -> Answers:
    decision = baseline_decision(baseline, truth, judge)
    return judge.of_rows(split.test).answers(decision, baseline.test, truth[split.test])


def baseline_decision(baseline: Baseline, truth: np.ndarray, judge: Judge) -> Decision:
    rows = baseline.held_out_rows
    return judge.of_rows(rows).decide(baseline.held_out, truth[rows])


def resample(dataset: Dataset, rows: np.ndarray) -> Samples:
    return Samples.bootstrap(len(rows), None if dataset.groups is None else dataset.groups[rows])
