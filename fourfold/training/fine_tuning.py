"""Training a pretrained encoder's upper blocks on the targets, under a head that is then dropped.

The head is first fitted to the frozen vectors, so that its errors are no noise that would spoil the
encoder (Kumar et al., 2022). The lower blocks run in ONNX Runtime, as they will in the bundle.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ..core.arrays import core_count
from ..core.console import progress, say
from ..core.errors import SettingError
from ..data.dataset import Dataset
from ..data.splitting import Split
from ..data.vectors import Embeddable
from ..params.encode import EncodeSettings
from ..pretrained.architecture import Architecture, Tensor, through
from ..pretrained.building import architecture_of, graph_of
from ..pretrained.checkpoint import ModelFiles
from ..pretrained.embedder import Embedder, Runner
from ..pretrained.pieces import Piece
from ..targets.target import Target
from .batches import NO_ROW, shuffled_batches
from .tuning_ops import TensorFlowOps, Variables, padded

_BATCH_ROWS = 32
_RATES = {"text": 2e-4, "image": 2e-5}
_HEAD_RATE, _HEAD_STEPS, _HEAD_ROWS = 1e-3, 300, 256
_HEAD_CELLS = {"text": 20_000, "image": 2_000}
_STEPS, _EPOCHS, _WARM_UP_SHARE = 600, (2, 5), 0.1
_MOST_HELD_OUT = 4000


@dataclass(frozen=True)
class Lessons:
    """Each filled cell of the encoder's columns, with its row's truths."""

    source: Embeddable
    places: np.ndarray  # in `source`
    lengths: np.ndarray
    columns: np.ndarray  # each cell's column, from 0
    truths: list[np.ndarray]  # for each target, as it encodes them
    weights: np.ndarray

    @classmethod
    def of(cls, source: Embeddable, frozen: Embedder, targets: list[Target]) -> Lessons:
        lengths = np.array([max(map(len, frozen.cut(cell)), default=0) for cell in source], int)
        columns, rows = np.divmod(places := np.flatnonzero(lengths), max(len(source.rows), 1))
        pairs = zip(targets, source.dataset.truths, strict=True)
        truths = [target.encode(truth[source.rows[rows]]) for target, truth in pairs]
        weights = source.dataset.weights_of(source.rows[rows])
        weights = np.ones(len(rows), np.float32) if weights is None else weights
        return cls(source, places, lengths[places], columns, truths, weights)

    def __len__(self) -> int:
        return len(self.places)

    def cells(self, rows: np.ndarray) -> list[Any]:
        return [self.source[place] for place in self.places[rows].tolist()]


def fine_tuned(
    checkpoint: ModelFiles, frozen: Embedder, dataset: Dataset, split: Split, seed: int
) -> Architecture:
    """With the weights of the epoch that does best on the validation rows."""
    kind = frozen.about.kind
    targets = [
        target.fitted(truth[split.train][target.known(truth[split.train])], EncodeSettings())
        for target, truth in zip(dataset.targets, dataset.truths, strict=True)
    ]
    train, held_out = (
        Lessons.of(Embeddable(dataset, kind, rows), frozen, targets)
        for rows in (split.train, split.validation[:_MOST_HELD_OUT])
    )
    if not (architecture := architecture_of(checkpoint, kind)) or not len(train):
        why = f"no training row has a {kind}" if architecture else "it is an ONNX export"
        raise SettingError(
            "train.fine_tune", f"can't train the {kind} encoder, since {why}. Set it to false."
        )
    tuner, random = _Tuner(architecture, frozen, targets, train), np.random.default_rng(seed)
    tuner.fit_head(random)
    steps = math.ceil(len(train) / _BATCH_ROWS)
    epochs = int(np.clip(_STEPS // steps, *_EPOCHS))
    done = (np.arange(epochs * steps) + 0.5) / (epochs * steps)
    shares = iter(np.minimum(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE)))
    losses, best = [tuner.loss(held_out)], {}
    with progress("Fine-tuning", len(done), "steps") as advance:
        for _ in range(epochs):
            for batch in tuner.batches(train, random):
                tuner.step(np.float32(next(shares)), *batch)
                advance()
            losses.append(tuner.loss(held_out))
            if not best or losses[-1] <= np.nanmin(losses[1:]):
                best = {name: each.numpy() for name, each in tuner.variables.items()}
    said = f"Fine-tuned {architecture.upper_blocks} blocks of the {frozen.about.kind} encoder"
    if len(held_out):
        course = ", ".join(f"{loss:.4g}" for loss in losses[1:])
        said += f". The validation loss was {losses[0]:.4g} frozen, and by epoch {course}"
    say(f"{said}.")
    return replace(architecture, weights=architecture.weights | best)


class _Tuner:
    def __init__(
        self, architecture: Architecture, frozen: Embedder, targets: list[Target], train: Lessons
    ) -> None:
        about = frozen.about
        self._upper, self._frozen, self._targets = architecture.upper, frozen, targets
        lower = graph_of(
            architecture, about.kind, int8=about.precision == "int8", stages=architecture.lower
        )
        self._lower, self.variables = Runner(lower, about), Variables(architecture.weights)
        sample = np.arange(0, len(train), len(train) // _HEAD_CELLS[about.kind] + 1)
        vectors = np.vstack([frozen(train.cells(part)) for part in _parts(sample, _HEAD_ROWS)])
        if architecture.halfway:  # only the last block's half of a vector is trained
            vectors = tf.math.l2_normalize(np.hsplit(vectors, 2)[0], 1).numpy()
        self._centre = vectors.mean(axis=0)
        self._spread = max(float((vectors - self._centre).std()), 1e-6)
        self._sample = vectors, *self._wanted(train, sample)
        columns = int(train.columns.max()) + 1  # each has a head of its own
        # Adam's small steps would take long to bring a rare tag's bias down.
        usual = np.hstack([*map(_usual_logits, targets, train.truths, strict=False)]).astype(
            np.float32
        )
        weights = tf.zeros((vectors.shape[1], columns, len(usual)))
        self._head = [tf.Variable(weights), tf.Variable(tf.stack([usual] * columns))]

        states, mask = self._states(frozen.cut(*train.cells(sample[:1]))[:1])
        self._vectors(states, mask)  # makes the variables
        self._trained = [*self.variables.values()]
        self._optimizers: Any = keras.optimizers.Adam(), keras.optimizers.Adam()
        self._optimizers[0].build(self._head)
        self._optimizers[1].build(self._trained)
        rows = tf.nest.map_structure(
            lambda each: tf.TensorSpec((None, *each.shape[1:]), each.dtype), self._sample[1:]
        )
        shape = (None, None, *states.shape[2:])
        signature = [tf.TensorSpec(shape), tf.TensorSpec((None, None)), *rows]
        self._batch_loss = tf.function(self._loss_from_states, signature, autograph=False)
        self._gradients = tf.function(self._find_gradients, signature, autograph=False)
        self._apply = tf.function(self._apply_gradients, jit_compile=True, autograph=False)

    def _wanted(self, lessons: Lessons, rows: np.ndarray) -> tuple[Any, Any, Any]:
        """Columns, truths, and their weights, which are 0 where they aren't known."""
        truths = [truth[rows] for truth in lessons.truths]
        known = [
            t.known(each) * lessons.weights[rows]
            for t, each in zip(self._targets, truths, strict=True)
        ]
        return lessons.columns[rows], [np.nan_to_num(each) for each in truths], known

    def _states(self, pieces: list[Piece]) -> tuple[np.ndarray, np.ndarray]:
        """The lower blocks' states, padded, and their mask."""
        batches = self._frozen.batches({bytes([n]): piece for n, piece in enumerate(pieces)})
        found = {}
        for batch in batches:
            found |= zip(batch, self._lower(list(batch.values())), strict=True)
        return padded([found[key] for key in sorted(found)])

    def batches(self, lessons: Lessons, random: np.random.Generator) -> Iterator[tuple[Any, ...]]:
        """One piece of a long text stands for it, and another may in the next epoch."""

        def prepared(places: np.ndarray, picks: np.ndarray) -> tuple[Any, ...]:
            own = places[places != NO_ROW]
            cut = map(self._frozen.cut, lessons.cells(own))
            pieces = [each[pick % len(each)] for each, pick in zip(cut, picks, strict=False)]
            return *self._states(pieces), *self._wanted(lessons, own)

        order = shuffled_batches(len(lessons), _BATCH_ROWS, lessons.lengths, random)
        picks, ahead = random.integers(1 << 30, size=order.shape), 4 * core_count()
        with ThreadPoolExecutor(core_count()) as pool:
            for start in range(0, len(order), ahead):
                yield from pool.map(prepared, *(a[start : start + ahead] for a in (order, picks)))

    def _vectors(self, states: Tensor, mask: Tensor) -> Tensor:
        pooled = through(self._upper, TensorFlowOps(self.variables, mask), states)
        return tf.math.l2_normalize(pooled, 1)

    def _loss(
        self, vectors: Tensor, columns: Tensor, truths: list[Any], known: list[Any]
    ) -> Tensor:
        """The sum over the rows."""
        weights, bias = self._head
        logits = tf.tensordot((vectors - self._centre) / self._spread, weights, 1) + bias
        logits = tf.reduce_sum(logits * tf.one_hot(columns, bias.shape[0])[..., None], 1, True)
        heads = tf.split(logits, [target.width for target in self._targets], -1)
        return tf.add_n(
            [
                tf.reduce_sum(target.losses(keras.ops, truth, head)[0][:, 0] * is_known)
                for target, head, truth, is_known in zip(
                    self._targets, heads, truths, known, strict=True
                )
            ]
        )

    def fit_head(self, random: np.random.Generator) -> None:
        optimizer = keras.optimizers.Adam(3 * _HEAD_RATE)
        optimizer.build(self._head)

        @tf.function(autograph=False)
        def step(*batch: Any) -> None:
            with tf.GradientTape() as tape:
                # The weights' prior: without it a few rows would be learnt by heart.
                doubt = 20 * tf.reduce_sum(tf.square(self._head[0])) / len(self._sample[0])
                loss = self._loss(*batch) / _HEAD_ROWS + doubt
            optimizer.apply(tape.gradient(loss, self._head), self._head)

        for _ in range(_HEAD_STEPS):
            rows = random.integers(len(self._sample[0]), size=_HEAD_ROWS)
            step(*tf.nest.map_structure(lambda each, rows=rows: each[rows], self._sample))

    def _loss_from_states(self, states: Tensor, mask: Tensor, *wanted: Any) -> Tensor:
        return self._loss(self._vectors(states, mask), *wanted)

    def _find_gradients(self, *batch: Any) -> list[Tensor]:
        with tf.GradientTape() as tape:
            loss = self._loss_from_states(*batch) / _BATCH_ROWS
        return tape.gradient(loss, self._head + self._trained)

    def _apply_gradients(self, share: Tensor, gradients: list[Tensor]) -> None:
        gradients, _ = tf.clip_by_global_norm(gradients, 1.0)
        head, blocks = self._optimizers
        head.learning_rate.assign(share * _HEAD_RATE)
        blocks.learning_rate.assign(share * _RATES[self._frozen.about.kind])
        head.apply(gradients[:2], self._head)
        blocks.apply(gradients[2:], self._trained)

    def step(self, share: np.float32, *batch: Any) -> None:
        self._apply(tf.constant(share), self._gradients(*batch))

    def loss(self, lessons: Lessons) -> float:
        batches = self.batches(lessons, np.random.default_rng(0)) if len(lessons) else ()
        return sum(float(self._batch_loss(*batch)) for batch in batches) / max(len(lessons), 1)


def _parts(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(rows, range(size, len(rows), size))


def _usual_logits(target: Target, truth: np.ndarray) -> np.ndarray:
    mean = target.centre(target.wanted(truth[target.known(truth)]), None)
    return target.logits(mean) if target.is_amount else np.log(mean + 1e-4)
