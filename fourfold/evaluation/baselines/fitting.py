"""The baselines that are no members: a constant, and a linear model on texts and images."""

from collections.abc import Iterator

import numpy as np

from ...data.dataset import Dataset
from ...data.splitting import Split
from ...members.learning import steadily
from .exercise import Contender, Drill, Material
from .linear import linear_model
from .stored import Baseline

_CHUNK_CELLS = 5_000_000


def plain_baselines(
    dataset: Dataset, split: Split, place: int, held_out: np.ndarray, *, has_linear: bool
) -> Iterator[Baseline]:
    """`has_linear` says that a linear model of the table is among the members."""
    target, truth = dataset.targets[place], dataset.truths[place]
    material = Material(dataset, split.among(target.known(truth)), target, truth)
    train = material.split.train
    # In blocks, since a row for each class would be large.
    blocks = np.array_split(train, 1 + len(train) * target.width // _CHUNK_CELLS)
    centres = [target.centre(target.wanted(truth[b]), dataset.weights_of(b)) for b in blocks]
    sizes = [len(b) if dataset.weights is None else dataset.weights[b].sum() for b in blocks]
    usual = np.average(centres, 0, sizes)
    validation, test = (np.tile(usual, (len(rows), 1)) for rows in (held_out, split.test))
    method = f"the {target.centre_name} of the training rows"
    yield Baseline("constant", "a constant guess", method, len(train), held_out, validation, test)
    if not has_linear and np.ptp(truth[train], axis=0).any():
        with steadily():
            linear = _fitted(linear_model(material), material, split, usual)
        yield linear


def _fitted(learner: Contender, material: Material, split: Split, usual: np.ndarray) -> Baseline:
    parts = [
        Drill(*part, material.dataset.weights)
        for part in material.target.simple_parts(material.truth)
    ]
    models = [learner.fit(part) if np.ptp(part.truth[learner.rows]) else None for part in parts]
    size = max(1, _CHUNK_CELLS // learner.width)

    def outputs(rows: np.ndarray) -> np.ndarray:
        matrix = learner.matrix(rows)
        return np.hstack(
            [
                np.full((len(rows), 1), usual[place])
                if model is None
                else part.outputs(model, matrix)
                for place, (part, model) in enumerate(zip(parts, models, strict=True))
            ]
        )

    validation, test = (
        np.vstack(
            [usual[None][:0], *(outputs(rows[at : at + size]) for at in range(0, len(rows), size))]
        )
        for rows in (split.validation, split.test)
    )
    rows = len(learner.rows)
    return Baseline(
        "linear", learner.title, learner.method, rows, split.validation, validation, test
    )
