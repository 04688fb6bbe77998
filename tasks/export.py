"""Gather what a prediction needs into one folder, once it is shown to answer as Keras did."""

from pathlib import Path
from typing import Any

import numpy as np

from fourfold.core.disk import of_each_target, read_json
from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Outline
from fourfold.data.encoder import Encoder
from fourfold.data.examples import Examples, Inputs
from fourfold.evaluation.card import model_card
from fourfold.evaluation.making import Making
from fourfold.evaluation.results import cautions_of
from fourfold.model import manifest
from fourfold.model.heads import heads_of
from fourfold.targets.decision import Decision

from .machinery.bundling import write_bundle


def export(paths: PipelinePaths) -> None:
    shipped = paths.encoded / Outline.open(paths.encoded).shipped

    def probe(count: int) -> Inputs:
        return Examples.open(shipped / "train").take(np.arange(count)).inputs

    def card(bundle: Path, provenance: dict[str, Any]) -> str:
        encoder = Encoder.load(bundle / manifest.ENCODER, bundle.joinpath)
        decisions = [Decision.from_json(each) for each in of_each_target(read_json(paths.decision))]
        return model_card(
            paths.name,
            heads_of(encoder.targets, decisions),
            encoder.features,
            read_json(paths.metrics),
            provenance,
            Making.of(paths, encoder.targets),
            cautions_of(of_each_target(read_json(paths.evaluation))),
            encoder.derivation.formulas,
        )

    write_bundle(paths, shipped / "encoder.json", probe, card)
