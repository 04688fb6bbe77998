"""The kept model's scores on rows that it learnt from, beside those on rows that it didn't."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.wording import METRIC_NAMES, figure
from ..data.dataset import Dataset
from ..model.model import Model
from ..targets.answers import Json, cost, entry
from .assessment import Assessment, resample

_MOST_ROWS = 2_000
_SMALL = 0.02  # of the test score


@dataclass(frozen=True)
class Gap:
    """Each part has an estimate for each metric."""

    metrics: list[str]
    training: Json
    held_out: Json | None
    test: Json
    is_in_time: bool  # the test rows are the latest

    @property
    def parts(self) -> list[tuple[str, Json]]:
        parts = {"Training": self.training, "Held out": self.held_out, "Test": self.test}
        return [(name, scores) for name, scores in parts.items() if scores]

    @property
    def clear(self) -> list[str]:
        """The metrics by which training leads by more than chance, and by enough to matter."""
        return [metric for metric in self.metrics if self._is_clear(metric)]

    @property
    def sentence(self) -> str:
        if not (clear := self.clear):
            return "There is no clear sign of overfitting: any gap is small, or can be chance."
        ours, theirs = (figure(each[clear[0]]["value"]) for each in (self.training, self.test))
        return (
            f"It does better on what it learnt from than on new data: {METRIC_NAMES[clear[0]]} "
            f"{ours} against {theirs}. It has partly memorised its training data (overfitting)"
            f"{', or the later data differs' * self.is_in_time}. Expect the test score in use."
        )

    def _is_clear(self, metric: str) -> bool:
        ours, theirs = self.training[metric], self.test[metric]
        if None in (ours["value"], theirs["value"]):
            return False
        # Only the sides of the two intervals that face each other count.
        ends = ("high", "low") if theirs["value"] > ours["value"] else ("low", "high")
        reaches = [
            0 if each[end] is None else each[end] - each["value"]
            for each, end in zip((ours, theirs), ends, strict=True)
        ]
        # A log loss may double near zero, to no effect.
        least = _SMALL * max(abs(theirs["value"]), metric == "log_loss")
        return cost(metric, theirs["value"] - ours["value"]) > max(math.hypot(*reaches), least)


def gap_of(dataset: Dataset, model: Model, place: int, found: Assessment, test: Json) -> Gap:
    judge, target = found.judge, found.judge.target
    metrics = list(dict.fromkeys([judge.metric, target.plain_metric, target.loss_metric]))
    most = min(_MOST_ROWS, *(each.sample_rows // 4 for each in model.features))
    train = found.split.train
    rows = np.sort(np.random.default_rng(0).choice(train, min(most, len(train)), replace=False))
    outputs = model.outputs_in(dataset, rows)[place]
    answers = judge.of_rows(rows).answers(found.decision, outputs, dataset.truths[place][rows])
    samples = resample(dataset, rows)
    return Gap(
        metrics,
        {name: answers.estimate(name, samples) for name in metrics},
        {n: entry(found.held_out.score(n)) for n in metrics} if len(found.held_out) else None,
        test,
        dataset.times is not None,
    )
