"""The training loop: epochs of compiled steps, fed in chunks of bounded size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from ..core.arrays import take
from .batches import NO_ROW, augmented, learning_rates, shuffled_batches
from .fit import Fit
from .steps import Batch, Steps
from .stopping import Standing

CHUNK_BYTES = 16 << 20


@dataclass
class _Epoch:
    """One fit's epoch."""

    fit: Fit
    rows: np.ndarray  # (steps, batch size)
    rates: np.ndarray
    random: np.random.Generator


def train_epochs(fits: list[Fit], *, together: bool = False) -> Iterator[int]:
    """Train fits that are attached to the same steps, yielding each epoch's number as it ends.

    `together`, they keep the one epoch that is best for all. Each one's own best epoch would
    flatter it on its few validation rows.
    """
    steps, training = fits[0].steps, fits[0].network.training
    assert training.batch_size
    for epoch in range(max(len(fit.progress.history) for fit in fits), fits[0].last_epoch):
        if not any(fit.is_running for fit in fits):
            return
        plans = []
        for fit in fits:
            random = np.random.default_rng([training.seed, epoch])
            count = len(fit.train) if fit.is_running else 0
            rows = shuffled_batches(count, training.batch_size, fit.lengths, random)
            plans.append(_Epoch(fit, rows, learning_rates(training, epoch, len(rows)), random))
        salt = int(np.random.default_rng([training.seed, epoch, 1]).integers(2**30))
        sums = _in_chunks(steps, plans, salt) if steps.fused else _one_by_one(steps, plans[0], salt)
        standings = {
            plan.fit: plan.fit.end_epoch(totals, float(plan.rates[-1]))
            for plan, totals in zip(plans, sums, strict=True)
            if plan.fit.is_running
        }
        measured = [each for each in standings.values() if each]
        for fit, own in standings.items():
            fit.keep_if_best(Standing.of_all(measured) if together and own else own)
        yield epoch + 1


def _batch(
    plan: _Epoch, inputs: dict[str, np.ndarray], rows: np.ndarray, rate: np.ndarray
) -> Batch:
    fit = plan.fit
    return Batch(
        augmented(inputs, list(fit.network.training.augment or []), plan.random),
        [truth[rows] for truth in fit.truths],
        fit.row_weights.take(rows, axis=0) * (rows != NO_ROW)[..., None],
        rate,
    )


def _one_by_one(steps: Steps, plan: _Epoch, salt: int) -> np.ndarray:
    sums = np.zeros((1, steps.sum_count))
    for index, (rows, rate) in enumerate(zip(plan.rows, plan.rates, strict=True)):
        inputs = plan.fit.batch_inputs(plan.fit.train, rows)
        batch = _batch(plan, inputs, rows if steps.fixed_rows else rows[rows != NO_ROW], rate)
        sums += steps.train_batch(batch, np.int32(salt + index)).numpy()
    return sums


def _in_chunks(steps: Steps, plans: list[_Epoch], salt: int) -> np.ndarray:
    examples, batch_size = plans[0].fit.train, plans[0].rows.shape[1]
    row_bytes = 16 + sum(examples.inputs[name][:1].nbytes for name in steps.body.input)
    most_steps = max(math.ceil(len(plan.fit.train) / batch_size) for plan in plans)
    # Each chunk size is compiled anew, so similar sizes are rounded up to one.
    rounded = max(16, 1 << (most_steps - 1).bit_length())
    capacity = max(1, min(rounded, CHUNK_BYTES // (row_bytes * batch_size)))
    sums = np.zeros((len(plans), steps.sum_count))
    for start in range(0, most_steps, capacity):
        chunks = [_chunk(steps, plan, start, capacity) for plan in plans]
        stacked = tf.nest.map_structure(_side_by_side, *chunks)
        count = np.int32(min(capacity, most_steps - start))
        sums += steps.train_batches(stacked, count, np.int32(salt + start)).numpy()
    return sums


def _side_by_side(*arrays: np.ndarray) -> np.ndarray:
    return arrays[0][:, None] if len(arrays) == 1 else np.stack(arrays, 1)


def _chunk(steps: Steps, plan: _Epoch, start: int, capacity: int) -> Batch:
    """`capacity` batches as (steps, rows, ...) arrays. Rows of no weight fill what is left."""
    planned = plan.rows[start : start + capacity]
    rows = np.full((capacity, planned.shape[1]), NO_ROW)
    rows[: len(planned)] = planned
    rates = np.zeros(capacity, np.float32)
    rates[: len(planned)] = plan.rates[start : start + capacity]
    wanted = np.maximum(rows.ravel(), 0)
    inputs = {name: take(plan.fit.train.inputs[name], wanted) for name in steps.body.input}
    batch = _batch(plan, inputs, rows, rates)
    shaped = {
        name: flat.reshape(*rows.shape, *flat.shape[1:]) for name, flat in batch.inputs.items()
    }
    return batch._replace(inputs=shaped)
