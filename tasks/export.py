"""Gather what a prediction needs into one folder, once it is shown to answer as Keras did."""

import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.bundle import manifest
from fourfold.bundle.card import model_card
from fourfold.bundle.checks import check_outputs
from fourfold.bundle.conversion import convert
from fourfold.bundle.network import OnnxNetwork
from fourfold.console import say
from fourfold.data.dataset import Dataset
from fourfold.data.encoder import Encoder
from fourfold.data.splitting import Split
from fourfold.evaluation.decision import Decision
from fourfold.files import read_json, write_json, write_text
from fourfold.params.export import ExportSettings
from fourfold.paths import PipelinePaths

from .step import read_section

_TITLES = {"onnx": "ONNX", "saved_model": "SavedModel", "litert": "LiteRT"}
_BACKGROUND_IMAGES = 256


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
    outputs = {"onnx": OnnxNetwork(bundle / manifest.ONNX)(inputs)}
    if more := [form for form in _TITLES if form in settings.formats and form not in outputs]:
        outputs |= convert(bundle, more, inputs)
    gaps = [check_outputs(_TITLES[form], given, expected) for form, given in outputs.items()]

    if encoder.schema.image:
        pixels = dataset.typed(rows[:: len(rows) // _BACKGROUND_IMAGES + 1])
        colour = np.median(np.asarray(pixels), axis=(0, 1, 2)).astype(int)
        write_json(bundle / manifest.BACKGROUND, colour.tolist(), indent=None)
    provenance = _provenance(paths, dataset)
    decision, metrics = Decision.load(paths.decision), read_json(paths.metrics)
    write_text(
        bundle / manifest.CARD, model_card(paths.name, encoder, decision, metrics, provenance)
    )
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
