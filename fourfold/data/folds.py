"""Encoded rows to fit on, with those that steer the fit and those that it predicts."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .encoder import Encoder
from .examples import Examples, Layout


@dataclass(frozen=True)
class Fold:
    layout: Layout
    train: Examples
    validation: Examples | None
    held_out: Examples | None
    time: str | None = None  # the column that the rows were split by
    names: np.ndarray | None = None  # see `class_names`

    @classmethod
    def open(cls, folder: Path, time: str | None = None) -> Fold:
        validation, held_out = (
            Examples.open(path) if path.exists() else None
            for path in (folder / "validation", folder / "held_out")
        )
        layout = Encoder.load(folder / "encoder.json").layout
        names = np.load(path) if (path := folder / "names.npy").exists() else None
        return cls(layout, Examples.open(folder / "train"), validation, held_out, time, names)
