"""The `export` step of any pipeline: the bundle's files, its checks and its manifest."""

import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.core.console import say
from fourfold.core.disk import read_json, write_text
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.encoder import Encoder
from fourfold.data.examples import Inputs
from fourfold.members.stored import Learnt
from fourfold.model import manifest
from fourfold.model.member import OnnxMember
from fourfold.model.mlflow_file import write_mlmodel
from fourfold.params.export import ExportSettings
from fourfold.pretrained.folders import save_embedders
from fourfold.training.checks import check_outputs
from fourfold.training.conversion import convert

from .step import read_section

_TITLES = {"onnx": "ONNX", "saved_model": "SavedModel", "litert": "LiteRT"}
_LIBRARIES = ("fourfold", "lightgbm", "onnxruntime", "scikit-learn")


Probe = Callable[[int], Inputs]  # the inputs that `train` gave Keras, by their number
Card = Callable[[Path, dict[str, Any]], str]  # from the bundle so far, and its provenance


def write_bundle(paths: PipelinePaths, encoder: Path, probe: Probe, card: Card) -> None:
    draft = paths.scratch / "bundle"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        checked = _fill(draft, paths, encoder, probe, card)
        shutil.rmtree(paths.bundle, ignore_errors=True)
        shutil.move(draft, paths.bundle)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    say(f"Wrote {paths.bundle.relative_to(paths.root).as_posix()}. {checked}")


def _fill(bundle: Path, paths: PipelinePaths, encoder: Path, probe: Probe, card: Card) -> str:
    settings: ExportSettings = read_section(paths, "export", "export", ExportSettings)
    copies = {
        manifest.KERAS: paths.network / "model.keras",
        manifest.ONNX: Learnt(paths.blend).shipped,
        manifest.ENCODER: encoder,
        manifest.DECISION: paths.decision,
        manifest.METRICS: paths.metrics,
    }
    if not copies[manifest.KERAS].exists():  # it would need the code of the user's own layers
        del copies[manifest.KERAS]
    for name, source in copies.items():
        shutil.copyfile(source, bundle / name)
    save_embedders(Encoder.load(encoder, paths.processed.joinpath).embedders, bundle)

    expected = np.load(paths.network / "probe.npy")
    inputs = probe(len(expected))
    outputs = {"onnx": OnnxMember(Learnt(paths.network).shipped)(inputs)}
    if more := [form for form in _TITLES if form in settings.formats and form not in outputs]:
        outputs |= convert(bundle, more, inputs)
    gaps = [check_outputs(_TITLES[form], given, expected) for form, given in outputs.items()]

    if "mlflow" in settings.formats:
        write_mlmodel(bundle)

    provenance = _provenance(paths, Dataset.open(paths.ingested))
    write_text(bundle / manifest.CARD, card(bundle, provenance))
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
