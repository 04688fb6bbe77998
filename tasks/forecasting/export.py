"""Gather what a forecast needs into one folder, once it is shown to answer as Keras did."""

from pathlib import Path
from typing import Any

from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths
from fourfold.data.encoder import Encoder
from fourfold.evaluation.forecasts.card import forecast_card
from fourfold.evaluation.forecasts.report import making_of
from fourfold.forecasting.prepared import JUDGED, REFIT, Prepared
from fourfold.model import manifest

from ..machinery.bundling import write_bundle


def export(paths: PipelinePaths) -> None:
    shipped = paths.encoded / (REFIT if (paths.encoded / REFIT).exists() else JUDGED)
    prepared = Prepared.open(shipped)

    def card(bundle: Path, provenance: dict[str, Any]) -> str:
        return forecast_card(
            paths.name,
            prepared.design,
            Encoder.load(bundle / manifest.ENCODER).features,
            read_json(paths.metrics),
            read_json(paths.evaluation),
            provenance,
            making_of(paths, prepared.design),
        )

    write_bundle(paths, shipped / "encoder.json", prepared.probe, card)
