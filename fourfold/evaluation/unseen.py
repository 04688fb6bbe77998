"""The built model's outputs for rows that it had not learnt from when it gave them."""

import numpy as np

from ..core.paths import PipelinePaths
from ..data.course import Outline, encoder_of, predicted_rows
from ..data.dataset import Dataset
from ..members.stored import Learnt
from ..model.member import OnnxMember
from ..model.model import Model
from .assessment import Outputs


def judged_model(paths: PipelinePaths, learnt: Learnt) -> Model:
    """With no decisions."""
    encoder = encoder_of(paths.encoded, Outline.open(paths.encoded).judged)
    return Model(encoder, [(OnnxMember(learnt.judged), 1.0)])


def outputs_of(
    paths: PipelinePaths, model: Model, learnt: Learnt, dataset: Dataset, test: np.ndarray
) -> Outputs:
    def by_target(outputs: np.ndarray) -> list[np.ndarray]:
        return [outputs[:, span] for span in model.encoder.layout.spans]

    tested, retrained = model.outputs_in(dataset, test), None
    if len(rows := predicted_rows(paths.encoded, Outline.open(paths.encoded).recent)):
        order, joined = np.argsort(test), np.hstack(tested)
        joined[order[np.searchsorted(test, rows, sorter=order)]] = learnt.recent
        retrained = by_target(joined)
    return Outputs(by_target(learnt.held_out), tested, retrained)
