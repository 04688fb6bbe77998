"""Gather what a prediction needs into one folder, once it is shown to answer as Keras did."""

import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.core.console import say
from fourfold.core.disk import of_each_target, read_json, write_text
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.encoder import Encoder
from fourfold.data.splitting import Split
from fourfold.evaluation.card import model_card
from fourfold.model import manifest
from fourfold.model.heads import heads_of
from fourfold.model.member import OnnxMember
from fourfold.params.export import ExportSettings
from fourfold.targets.decision import Decision
from fourfold.training.checks import check_outputs
from fourfold.training.conversion import convert

from .machinery.step import read_section

_TITLES = {"onnx": "ONNX", "saved_model": "SavedModel", "litert": "LiteRT"}


def export(paths: PipelinePaths) -> None:
    settings: ExportSettings = read_section(paths, "export", "export", ExportSettings)
    draft = paths.scratch / "bundle"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        checked = _fill(draft, paths, settings)
        shutil.rmtree(paths.bundle, ignore_errors=True)
        shutil.move(draft, paths.bundle)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    say(f"Wrote {paths.bundle.relative_to(paths.root).as_posix()}. {checked}")


def _fill(bundle: Path, paths: PipelinePaths, settings: ExportSettings) -> str:
    copies = {
        manifest.KERAS: paths.network / "model.keras",
        manifest.ONNX: paths.network / "model.onnx",
        manifest.ENCODER: paths.encoded / "encoder.json",
        manifest.DECISION: paths.decision,
        manifest.METRICS: paths.metrics,
    }
    for name, source in copies.items():
        shutil.copyfile(source, bundle / name)
    encoder = Encoder.load(bundle / manifest.ENCODER)
    dataset, rows = Dataset.open(paths.ingested), Split.open(paths.split).train

    expected = np.load(paths.network / "probe.npy")
    inputs = encoder.examples(dataset, rows[: len(expected)]).inputs
    outputs = {"onnx": OnnxMember(bundle / manifest.ONNX)(inputs)}
    if more := [form for form in _TITLES if form in settings.formats and form not in outputs]:
        outputs |= convert(bundle, more, inputs)
    gaps = [check_outputs(_TITLES[form], given, expected) for form, given in outputs.items()]

    provenance = _provenance(paths, dataset)
    decisions = [Decision.from_json(each) for each in of_each_target(read_json(paths.decision))]
    card = model_card(
        paths.name,
        heads_of(encoder.targets, decisions),
        encoder.features,
        read_json(paths.metrics),
        provenance,
    )
    write_text(bundle / manifest.CARD, card)
    manifest.Manifest.write(bundle, paths.name, provenance)
    forms = ", ".join(_TITLES[form] for form in outputs)
    return f"Checked {forms} against Keras on {len(expected)} rows: {max(gaps):.0e} apart at most."


def _provenance(paths: PipelinePaths, dataset: Dataset) -> dict[str, Any]:
    network = read_json(paths.network / "network.json")
    versions = network.pop("versions") | {n: version(n) for n in ("fourfold", "onnxruntime")}
    return {
        "data_hash": dataset.profile["data_hash"],
        "params": read_json(paths.config("export"))["pipeline"],
        "network": network,
        "versions": dict(sorted(versions.items())),
    }
