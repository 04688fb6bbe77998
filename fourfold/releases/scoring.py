"""Predicting a batch of files with a release, here or on a machine that sees none of them."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..evaluation.drift import Reference, Shift, Watch
from ..forecasting.forecaster import Forecaster
from ..model.batch import predict_file
from ..model.manifest import ONNX
from ..model.model import Bundle
from ..pretrained.folders import PRETRAINED
from .forecasts import ErrorWatch
from .live.board import LiveScore
from .locate import load
from .store import BUNDLE, REFERENCE

Files = dict[str, bytes]


@dataclass(frozen=True)
class Scored:
    rows: int
    unseen: dict[str, int]  # by column, the new categories and far-out values
    shifts: list[Shift]
    live: LiveScore | None = None  # of a forecast, whose history holds the labels

    @property
    def has_drifted(self) -> bool:
        return any(shift.drifted for shift in self.shifts)


@dataclass(frozen=True)
class Scoring:
    release: Path
    inputs: Path
    names: list[str]  # one file of many rows or, if loose, images or texts that are a row each
    is_loose: bool

    def run(self, target: Path) -> Scored:
        if not self.is_loose:
            return self._predict(self.inputs / self.names[0], target)
        with TemporaryDirectory() as scratch:  # a folder of just these files
            for name in self.names:
                (copy := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.inputs / name, copy)
            return self._predict(Path(scratch), target)

    def packed(self, format: str) -> Parcel:
        folder = self.release / BUNDLE
        paths = [folder / ONNX, *folder.glob("*.json"), *folder.glob(f"{PRETRAINED}/*/*")]
        bundle = [path.relative_to(folder).as_posix() for path in paths]
        needed = [REFERENCE, *(f"{BUNDLE}/{name}" for name in bundle)]
        release = {name: (self.release / name).read_bytes() for name in needed}
        inputs = {name: (self.inputs / name).read_bytes() for name in self.names}
        return Parcel(release, inputs, self.is_loose, format)

    def _predict(self, source: Path, target: Path) -> Scored:
        model = load(self.release / BUNDLE)
        watch = _watch(model, self.release / REFERENCE)
        summary = predict_file(model, source, target, observe=watch.observe)
        live = watch.live if isinstance(watch, ErrorWatch) else None
        return Scored(summary.rows, dict(summary.unseen), watch.shifts(), live)


def _watch(model: Bundle, reference: Path) -> Watch | ErrorWatch:
    """A series' values and dates always move on, so a forecast is watched by its error."""
    if isinstance(model, Forecaster):
        return ErrorWatch(reference, model)
    return Watch(Reference.load(reference), model.features)


@dataclass(frozen=True, repr=False)
class Parcel:
    release: Files
    inputs: Files
    is_loose: bool
    format: str  # of the predictions


def score_parcel(parcel: Parcel) -> tuple[Scored, bytes]:
    """What a Dask worker runs. It gives the predictions' file back as bytes."""
    with TemporaryDirectory() as scratch:
        release, inputs = Path(scratch, "release"), Path(scratch, "inputs")
        target = Path(scratch, f"out.{parcel.format}")
        for folder, files in ((release, parcel.release), (inputs, parcel.inputs)):
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        scored = Scoring(release, inputs, list(parcel.inputs), parcel.is_loose).run(target)
        return scored, target.read_bytes()
