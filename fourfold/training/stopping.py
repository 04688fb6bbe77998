"""Which epoch's weights a fit keeps, and when it stops."""

import math
from dataclasses import astuple, dataclass, field, replace

import numpy as np

from ..data.examples import Layout
from ..targets.decision import Decision
from ..targets.resampling import Samples

_LARGEST_LOSS = float(np.finfo(np.float32).max)
_MOST_CELLS = 200_000
_TEMPERATURES = 1.2 ** np.arange(1, 9)
_RESAMPLES = 100


@dataclass(frozen=True)
class Standing:
    """How an epoch's weights do on the validation rows, summed over the targets."""

    figures: list[float]  # the loss, then each target's plain score
    overflowed: float  # the share of rows with no finite answer
    calibrated_loss: float  # with overconfidence taken out, as `evaluate` will
    score: float  # what the verdict goes by, where that is not the loss. Higher is better.
    error: float  # the score's standard error

    @classmethod
    def of(
        cls,
        layout: Layout,
        outputs: np.ndarray,
        truths: list[np.ndarray],
        is_choosing: bool = True,
        weights: np.ndarray | None = None,
    ) -> Standing:
        loss, plain, gain, scores = 0.0, [], 0.0, np.zeros(1 + _RESAMPLES)
        for target, span, truth in zip(layout.targets, layout.spans, truths, strict=True):
            known = target.known(truth)
            own, truth = outputs[known, span], truth[known]
            shares = None if weights is None else weights[known] / weights.mean()
            answers = replace(target.answers(own, truth, Decision()), weights=shares)
            plain.append(answers.score(target.plain_metric))
            loss += float(np.sum(answers.losses() * (1 if shares is None else shares))) / len(known)
            if is_choosing and target.epoch_metric and len(truth):
                samples = Samples.bootstrap(len(truth), resamples=_RESAMPLES)
                scores += np.nan_to_num(answers.resampled(target.epoch_metric, samples))
                some = slice(None, None, math.ceil(own.size / _MOST_CELLS))
                cooled = [
                    np.average(
                        target.answers(own[some], truth[some], Decision(each)).losses(),
                        weights=None if shares is None else shares[some],
                    )
                    for each in (1, *_TEMPERATURES)
                ]
                gain += float(cooled[0] - min(cooled)) * known.mean()
        overflowed = float(np.mean(~(outputs**2 < _LARGEST_LOSS).all(axis=1)))
        return cls([loss, *plain], overflowed, loss - gain, float(scores[0]), float(scores.std()))

    @classmethod
    def of_all(cls, each: list[Standing]) -> Standing:
        figures, *means, error = (
            np.mean(part, axis=0) for part in zip(*map(astuple, each), strict=True)
        )
        overflowed, loss, score = map(float, means)
        return cls(figures.tolist(), overflowed, loss, score, float(error) / len(each) ** 0.5)


@dataclass
class Progress:
    """All that a checkpoint needs besides the weights. An entry of `history` is an epoch."""

    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    stopped_early: bool = False
    diverged: bool = False
    kept_loss: float = math.inf
    kept_score: float = -math.inf
    lowest_score: float = -math.inf  # a standard error under the best score so far

    def keeps(self, latest: Standing) -> bool:
        """Keep the lowest loss among the epochs whose score is as good as any, within chance."""
        self.lowest_score = max(self.lowest_score, latest.score - latest.error)
        is_better = latest.calibrated_loss < self.kept_loss or self.kept_score < self.lowest_score
        if is_kept := is_better and latest.score >= self.lowest_score:
            self.best_epoch = len(self.history)
            self.kept_loss, self.kept_score = latest.calibrated_loss, latest.score
        return is_kept


@dataclass(frozen=True)
class Hindsight:
    """What held-out rows taught a fit, for a later one that holds none out."""

    epoch: int
    table_epoch: int = 0  # of the network on the table alone
    shares: np.ndarray | None = None  # (outputs, paths)

    @classmethod
    def of_all(cls, each: list[Hindsight]) -> Hindsight:
        medians = np.median([(one.epoch, one.table_epoch) for one in each], axis=0)
        epoch, table_epoch = map(math.ceil, medians)
        shares = [one.shares for one in each if one.shares is not None]
        return cls(epoch, table_epoch, np.mean(shares, axis=0) if shares else None)
