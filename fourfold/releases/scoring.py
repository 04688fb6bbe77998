"""Predicting a batch of files with a release, here or on a machine that sees none of them."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..bundle.batch import predict_file
from ..bundle.manifest import DECISION, ENCODER, MANIFEST, ONNX
from ..bundle.predictor import load
from ..drift import Reference, Shift, Watch
from .store import BUNDLE, REFERENCE

_NEEDED = (REFERENCE, *(f"{BUNDLE}/{name}" for name in (MANIFEST, ONNX, ENCODER, DECISION)))

Files = dict[str, bytes]


@dataclass(frozen=True)
class Scored:
    rows: int
    unseen: dict[str, int]  # by column, the cells with a category that training never met
    shifts: list[Shift]

    @property
    def has_drifted(self) -> bool:
        return any(shift.drifted for shift in self.shifts)


@dataclass(frozen=True)
class Job:
    release: Path
    inputs: Path
    names: list[str]  # one file, or many images
    is_of_images: bool

    def run(self, target: Path) -> Scored:
        if not self.is_of_images:
            return self._predict(self.inputs / self.names[0], target)
        with TemporaryDirectory() as scratch:  # a folder of just these images
            for name in self.names:
                (copy := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.inputs / name, copy)
            return self._predict(Path(scratch), target)

    def packed(self) -> "Parcel":
        release = {name: (self.release / name).read_bytes() for name in _NEEDED}
        inputs = {name: (self.inputs / name).read_bytes() for name in self.names}
        return Parcel(release, inputs, self.is_of_images)

    def _predict(self, source: Path, target: Path) -> Scored:
        watch = Watch(Reference.load(self.release / REFERENCE))
        summary = predict_file(load(self.release / BUNDLE), source, target, observe=watch.observe)
        return Scored(summary.rows, summary.unseen, watch.shifts())


@dataclass(frozen=True, repr=False)
class Parcel:
    release: Files
    inputs: Files
    is_of_images: bool


def score_parcel(parcel: Parcel) -> tuple[Scored, bytes]:
    """What a Dask worker runs. It gives the predictions' file back as bytes."""
    with TemporaryDirectory() as scratch:
        release, inputs, target = (Path(scratch, name) for name in ("release", "inputs", "out.csv"))
        for folder, files in ((release, parcel.release), (inputs, parcel.inputs)):
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        scored = Job(release, inputs, list(parcel.inputs), parcel.is_of_images).run(target)
        return scored, target.read_bytes()
