"""One network learning from one set of rows: its history, its best weights and its answers."""

import math

import numpy as np

from ..core.arrays import take
from ..data.examples import Examples, Inputs, Layout, text_lengths, trimmed
from ..networks.network import Network
from ..targets.target import Target
from .batches import NO_ROW, in_batches
from .stopping import Hindsight, Standing
from .trainee import Trainee

_TABLE_ROWS_AT_ONCE = 4096
_PIXELS_AT_ONCE = 100_000
_MEASURED_ROWS = (128, 1024)


class Fit(Trainee):
    def __init__(
        self,
        network: Network,
        train: Examples,
        validation: Examples | None,
        hindsight: Hindsight | None = None,
    ) -> None:
        super().__init__(network)
        self.train = train
        self.validation = validation if validation is not None and len(validation) else None
        self.lengths = text_lengths({name: train.inputs[name] for name in network.body.input})
        pairs = zip(network.layout.targets, train.truths, strict=True)
        self.row_weights = np.column_stack([self.weights_of(*pair) for pair in pairs])
        if train.weights is not None:
            self.row_weights *= train.weights[:, None]
        self.truths = [np.nan_to_num(truth) for truth in train.truths]
        self._known_shares = np.maximum(np.mean(self.row_weights > 0, axis=0), 1e-9)
        self.hindsight = hindsight
        # The schedule stays as it was for the fits that chose this epoch.
        self.last_epoch = hindsight.epoch if hindsight else self.last_epoch
        self.learnt = Hindsight(0)  # until it is finished

    def weights_of(self, target: Target, truth: np.ndarray) -> np.ndarray:
        """Each row's weight in a target's loss, which is 0 where the row lacks that target."""
        weights, known = np.zeros(len(truth), np.float32), target.known(truth)
        weights[known] = target.row_weights(truth[known], self.network.training.class_weights)
        return weights

    def end_epoch(self, sums: np.ndarray, rate: float) -> Standing | None:
        """`sums` are of the rows that didn't overflow: their count, loss and plain scores."""
        progress, training, layout = self.progress, self.network.training, self.network.layout
        epoch, rows = len(progress.history) + 1, float(sums[0])
        names = ["loss", *score_names(layout)]
        means = sums[1:] / (rows or math.nan) / np.append(1, self._known_shares)
        entry = {"epoch": epoch, **dict(zip(names, means.tolist(), strict=True))}
        self._measure_statistics()
        standing = None
        if (held_out := self.validation) is not None:
            with np.errstate(all="ignore"):
                outputs = mean_outputs(layout, self.logits(held_out))
                standing = Standing.of(
                    layout, outputs, held_out.truths, bool(training.patience), held_out.weights
                )
            entry |= zip([f"val_{name}" for name in names], standing.figures, strict=True)
        progress.history.append(entry | {"learning_rate": rate})
        if rows < len(self.train) / 2 or (standing and standing.overflowed > 1 / 2):
            progress.diverged = True
        return standing

    def keep_if_best(self, standing: Standing | None) -> None:
        progress, training = self.progress, self.network.training
        epoch = len(progress.history)
        if progress.diverged:
            return
        if not training.patience or standing is None:
            progress.best_epoch = epoch
        elif progress.keeps(standing):
            self.best_weights = self.replica.snapshot(with_optimizer=False)
        elif epoch - progress.best_epoch >= training.patience:
            progress.stopped_early = True

    def _measure_statistics(self) -> None:
        """Set batch normalisation's statistics to those of the weights that will answer.

        Its running means trail the weights by dozens of steps, which is all of a short run.
        """
        if not (layers := self.network.normalisations):
            return
        count = len(self.train)
        size = self.steps.fixed_rows or min(count, self.network.training.batch_size or 1)
        wanted = int(np.clip(count // 8, *_MEASURED_ROWS))
        sample = np.arange(0, count, max(1, count // wanted))
        places = {
            id(weight): place
            for place, weight in enumerate(self.network.body.non_trainable_weights)
        }
        trainable, fixed = self.replica.tensors(training=False)
        # From zero, one step leaves a known share of the batch's own statistics.
        blank = trainable, [each * 0 for each in fixed]
        found = [
            self.steps.statistics(blank, self.batch_inputs(self.train, rows))
            for rows in in_batches(np.resize(sample, -(-len(sample) // size) * size), size)
        ]
        for layer in layers:
            mean, variance = places[id(layer.moving_mean)], places[id(layer.moving_variance)]
            means, variances = (
                np.array([each[place] for each in found]) / (1 - layer.momentum)
                for place in (mean, variance)
            )
            self.replica.fixed[mean].assign(means.mean(0))
            self.replica.fixed[variance].assign(variances.mean(0) + means.var(0))

    def logits(self, examples: Examples) -> np.ndarray:
        """(rows, members, outputs)"""
        lengths = None if self.lengths is None else text_lengths(examples.inputs)
        order = np.arange(len(examples)) if lengths is None else np.argsort(lengths, kind="stable")
        pixels = sum(shape[0] * shape[1] for shape in self.network.layout.sizes("pixels").values())
        at_once = max(1, _PIXELS_AT_ONCE // pixels) if pixels else _TABLE_ROWS_AT_ONCE
        weights = self.replica.tensors(training=False)
        parts = [
            self.steps.logits(weights, self.batch_inputs(examples, rows)).numpy()
            for rows in in_batches(order, self.steps.fixed_rows or at_once)
        ]
        return np.concatenate(parts)[np.argsort(order)]

    def batch_inputs(self, examples: Examples, rows: np.ndarray) -> Inputs:
        """The inputs of a batch that runs by itself."""
        real = rows[rows != NO_ROW]
        rows = np.resize(real, len(rows)) if self.steps.fixed_rows else real
        return {n: trimmed(n, take(examples.inputs[n], rows)) for n in self.network.body.input}


def score_names(layout: Layout) -> list[str]:
    """The history's column for each target."""
    is_one = len(layout.targets) == 1
    return [each.plain_metric + f"_{each.name}" * (not is_one) for each in layout.targets]


def mean_outputs(layout: Layout, logits: np.ndarray) -> np.ndarray:
    """What the Keras model makes of its members' logits."""
    pairs = zip(layout.targets, layout.spans, strict=True)
    return np.hstack(
        [t.activate(logits[..., span].astype(np.float64)).mean(1) for t, span in pairs]
    )
