"""Choices that all members share, made by quick fits on the trials' held-out rows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ..core.arrays import core_count
from ..data.dataset import Dataset
from ..data.encoder import Encoder
from ..data.folds import Fold
from ..data.planning import TrialRows, weighed
from ..params.encode import EncodeSettings
from ..targets.target import Target
from .learning import LEARNERS, exercises_of, held_out_truth, settled, steadily

_MOST_FOLDS, _MOST_ROWS = 3, 10_000
_QUICK = 20  # the trees get the time and size that one of this many outputs would
_CLEAR_GAIN = 0.99
_HALVINGS, _SHORTEST_HALF_LIFE = 6, 30


class Probe:
    def __init__(
        self,
        dataset: Dataset,
        trials: list[TrialRows],
        encoders: list[Encoder],
        settings: EncodeSettings,
        time: str | None,
    ) -> None:
        self._dataset, self._settings, self._time = dataset, settings, time
        self._trials = list(zip(trials, encoders, strict=True))[-_MOST_FOLDS:]

    def forms(self) -> list[Target]:
        """Each target in the form that it is best learnt in: its loss, and any trend."""
        chosen, rows = list(self._dataset.targets), self._trials[-1][0].train[:_MOST_ROWS]
        for place, (target, truth) in enumerate(zip(chosen, self._dataset.truths, strict=True)):
            forms = target.forms(truth[rows][target.known(truth[rows])], self._time)
            if forms[1:]:
                losses = [
                    self._loss(
                        [*chosen[:place], form, *chosen[place + 1 :]], [place], None, ["trees"]
                    )
                    for form in forms
                ]
                best = int(np.argmin(losses))
                chosen[place] = forms[best if losses[best] < _CLEAR_GAIN * losses[0] else 0]
        return chosen

    def half_life(self, targets: list[Target]) -> int | None:
        """Of halving lengths, the one that predicts best, if that beats weighing all rows alike."""
        places, rows = list(range(len(targets))), len(self._trials[-1][0].train) // 3
        lengths = [rows >> step for step in range(_HALVINGS) if rows >> step >= _SHORTEST_HALF_LIFE]
        losses: dict[int | None, float] = {None: self._loss(targets, places, None) * _CLEAR_GAIN}
        losses |= {length: self._loss(targets, places, length) for length in lengths}
        return min(losses, key=losses.__getitem__)

    def _folds(self, targets: list[Target], half_life: int | None) -> Iterator[Fold]:
        dataset = self._dataset
        for parts, encoder in self._trials:
            rows, weights = weighed(dataset, parts.train, half_life)
            rows, weights = rows[:_MOST_ROWS], None if weights is None else weights[:_MOST_ROWS]
            encoder = encoder.with_targets(
                replace(dataset, targets=targets), parts.train, self._settings
            )
            train = replace(encoder.examples(dataset, rows), weights=weights)
            held_out = encoder.examples(dataset, parts.held_out[:_MOST_ROWS])
            yield Fold(encoder.layout, train, None, held_out, self._time)

    def _loss(
        self,
        targets: list[Target],
        places: list[int],
        half_life: int | None,
        learners: Sequence[str] = ("trees", "linear"),
    ) -> float:
        """The lowest among the learners and their mean."""
        folds, losses = list(self._folds(targets, half_life)), []
        with steadily(), ThreadPoolExecutor(core_count()) as pool:
            for place in places:
                outputs = [
                    self._outputs(name, folds, place, pool)
                    for name in learners
                    if LEARNERS[name].suits(folds[0].layout)
                ]
                blends = [*outputs, np.mean(outputs, axis=0)]
                rows = np.concatenate([parts.held_out[:_MOST_ROWS] for parts, _ in self._trials])
                truth = self._dataset.truths[place][rows]
                target, weights = targets[place], self._dataset.weights_of(rows)
                losses.append(min(target.held_out_losses(b, truth, weights).sum() for b in blends))
        return float(np.prod(np.power(losses, 1 / len(losses))))

    def _outputs(
        self, name: str, folds: list[Fold], place: int, pool: ThreadPoolExecutor
    ) -> np.ndarray:
        learner, parts = LEARNERS[name], []
        exercises = [exercises_of(learner, f, place, len(folds[-1].train), 2) for f in folds]
        for part, own in enumerate(zip(*exercises, strict=True)):
            quick = [replace(each, outputs=each.outputs * _QUICK) for each in own]
            truths = [held_out_truth(fold, place, part) for fold in folds]
            fits = settled(learner, quick, truths, pool.map)
            pairs = zip(quick, fits, strict=True)
            parts.append(np.vstack([each.target.decode(fit.outputs) for each, fit in pairs]))
        return np.hstack(parts)
