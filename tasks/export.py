"""Gather what a prediction needs into one folder, once it is shown to answer as Keras did."""

import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.core.console import say
from fourfold.core.disk import of_each_target, read_json, write_text
from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Outline
from fourfold.data.dataset import Dataset
from fourfold.data.encoder import Encoder
from fourfold.data.examples import Examples
from fourfold.evaluation.card import model_card
from fourfold.evaluation.making import Making
from fourfold.evaluation.results import cautions_of
from fourfold.members.stored import Learnt
from fourfold.model import manifest
from fourfold.model.heads import heads_of
from fourfold.model.member import OnnxMember
from fourfold.params.export import ExportSettings
from fourfold.pretrained.folders import save_embedders
from fourfold.targets.decision import Decision
from fourfold.training.checks import check_outputs
from fourfold.training.conversion import convert

from .machinery.step import read_section

_TITLES = {"onnx": "ONNX", "saved_model": "SavedModel", "litert": "LiteRT"}
_LIBRARIES = ("fourfold", "lightgbm", "onnxruntime", "scikit-learn")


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
    shipped = paths.encoded / Outline.open(paths.encoded).shipped
    copies = {
        manifest.KERAS: paths.network / "model.keras",
        manifest.ONNX: Learnt(paths.blend).shipped,
        manifest.ENCODER: shipped / "encoder.json",
        manifest.DECISION: paths.decision,
        manifest.METRICS: paths.metrics,
    }
    for name, source in copies.items():
        shutil.copyfile(source, bundle / name)
    encoder = Encoder.load(bundle / manifest.ENCODER, paths.processed.joinpath)
    save_embedders(encoder.embedders, bundle)

    expected = np.load(paths.network / "probe.npy")
    inputs = Examples.open(shipped / "train").take(np.arange(len(expected))).inputs
    outputs = {"onnx": OnnxMember(Learnt(paths.network).shipped)(inputs)}
    if more := [form for form in _TITLES if form in settings.formats and form not in outputs]:
        outputs |= convert(bundle, more, inputs)
    gaps = [check_outputs(_TITLES[form], given, expected) for form, given in outputs.items()]

    provenance = _provenance(paths, Dataset.open(paths.ingested))
    decisions = [Decision.from_json(each) for each in of_each_target(read_json(paths.decision))]
    card = model_card(
        paths.name,
        heads_of(encoder.targets, decisions),
        encoder.features,
        read_json(paths.metrics),
        provenance,
        Making.of(paths, encoder.targets),
        cautions_of(of_each_target(read_json(paths.evaluation))),
    )
    write_text(bundle / manifest.CARD, card)
    manifest.Manifest.write(bundle, paths.name, provenance)
    forms = ", ".join(_TITLES[form] for form in outputs)
    return (
        f"Checked the network in {forms} against Keras on {len(expected)} rows: "
        f"{max(gaps):.0e} apart at most."
    )


def _provenance(paths: PipelinePaths, dataset: Dataset) -> dict[str, Any]:
    network = read_json(paths.network / "network.json")
    versions = network.pop("versions") | {name: version(name) for name in _LIBRARIES}
    return {
        "data_hash": dataset.profile["data_hash"],
        "params": read_json(paths.config("export"))["pipeline"],
        "network": network,
        "blend": read_json(paths.blend / "weights.json"),
        "versions": dict(sorted(versions.items())),
    }
