"""Releases of the pipeline `model` that need no training."""

import shutil
from uuid import uuid4

from fourfold.tasks.commands.challengers import challenger_of

from fourfold.core.disk import write_json, write_text
from fourfold.core.paths import PipelinePaths
from fourfold.model.manifest import ONNX, Manifest
from fourfold.releases.history import Release
from fourfold.releases.publishing import next_number, publish
from fourfold.releases.store import BUNDLE, KNOWN_ROWS, REFERENCE

ORIGIN = {"commit": None, "data": "data", "training_rows": 1}


def write_bundle(folder, network):
    write_text(folder / ONNX, network)
    Manifest.write(folder, "model", {})
    return Manifest.open(folder).id


def write_pointer(folder):
    folder.with_suffix(".dvc").touch()


def make_release(root, network=None, *, bundle=None, track=write_pointer):
    """Release a real bundle, or one whose network is just this text."""

    def fill(folder):
        shutil.copytree(bundle, folder / BUNDLE)
        for name in (KNOWN_ROWS, REFERENCE):
            (folder / name).touch()

    if bundle is None:
        write_bundle(bundle := root / ".fourfold" / uuid4().hex, network or uuid4().hex)
    paths, model = PipelinePaths(root, "model"), Manifest.open(bundle).id
    release = Release(next_number(paths), model, model, "rmse", {}, ORIGIN)
    publish(paths, release, "Better.", fill=fill, track=track)
    return release.number


def release_build(built, root, metric):
    """A real build's first release, without the gate and DVC."""

    def fill(folder):
        shutil.copytree(built.bundle, folder / "bundle")
        challenger_of(built).keep(folder)

    first = Release(1, Manifest.open(built.bundle).id, "", metric, {}, ORIGIN)
    publish(PipelinePaths(root, built.name), first, "", fill=fill, track=write_pointer)


def write_old_index(root, models, switches):
    """Format 1, without bundles. A switch is a number, negative for a rollback to it."""
    home, facts = root / "releases" / "model", {"metric": "rmse", "scores": {}, "origin": ORIGIN}
    index = {"format": 1, "releases": [], "switches": []}
    for number, model in enumerate(models, 1):
        index["releases"].append({"number": number, "model": model, "recipe": model, **facts})
        for name in (KNOWN_ROWS, REFERENCE):
            write_text(home / str(number) / name, "")
    for number in switches:
        index["switches"].append(
            {
                "action": "release" if number > 0 else "rollback",
                "number": abs(number),
                "reason": "As it was.",
                "forced": False,
                "build": None if number > 0 else "built then",
                "time": "2999-01-01T00:00:00+00:00",
            }
        )
    write_json(home / "index.json", index)
    return home
