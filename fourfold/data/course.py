"""The fits that every member of a model goes through, and their encoded rows.

| fit | learns from | predicts |
| --- | --- | --- |
| a trial | a fold of the training and validation rows | the rest of them, or the next period |
| `whole` | all the training and validation rows | the test rows, once it is exported |
| a recent one | all rows before some point among the test rows | those up to the next point |
| `refit` | all rows | what is to come |

Trials settle every choice. A lone trial is the split's training and validation rows, and stands in
for `whole`.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.disk import read_json, write_json
from ..targets.target import Target
from .encoder import Encoder
from .folds import Fold


@dataclass(frozen=True)
class Outline:
    """A course without its encoded rows. Each fit has a folder of its name."""

    trials: list[str]
    whole: str | None
    recent: list[str]
    refit: str | None
    is_bagged: bool  # the trials share `whole`'s encoder, so their networks ship as they are
    is_blended: bool
    rows: int  # that the judged model learns from
    half_life: int | None  # a row weighs half as much as one that came this many rows later
    time: str | None

    @classmethod
    def open(cls, folder: Path) -> Outline:
        return cls(**read_json(folder / "course.json"))

    def save(self, folder: Path) -> None:
        write_json(folder / "course.json", vars(self))

    def notes(self, targets: list[Target]) -> list[str]:
        """What was chosen from the data, for the terminal and the report."""
        notes = [note for target in targets for note in target.form_notes()]
        if self.half_life:
            notes.append(
                "Recent rows predict better, so a row's weight halves with every "
                f"{self.half_life:,} later rows."
            )
        return notes

    @property
    def judged(self) -> str:
        return self.whole or self.trials[0]

    @property
    def later(self) -> list[str]:
        return [name for name in (self.whole, *self.recent, self.refit) if name]

    @property
    def shipped(self) -> str:
        return self.refit or self.judged


def encoder_of(folder: Path, fit: str) -> Encoder:
    return Encoder.load(folder / fit / "encoder.json", folder.parent.joinpath)


def predicted_rows(folder: Path, fits: list[str]) -> np.ndarray:
    """The data set's rows that these fits predict, in the order of their outputs."""
    return np.concatenate([np.arange(0), *(np.load(folder / f / "rows.npy") for f in fits)])


@dataclass(frozen=True)
class Course:
    trials: list[Fold]
    whole: Fold | None
    recent: list[Fold]
    refit: Fold | None
    rows: int

    @classmethod
    def open(cls, folder: Path) -> Course:
        outline = Outline.open(folder)
        trials = [Fold.open(folder / name, outline.time) for name in outline.trials]
        names = outline.whole, outline.refit
        whole, refit = (Fold.open(folder / name, outline.time) if name else None for name in names)
        return cls(
            [replace(fold, validation=fold.held_out) for fold in trials],
            whole,
            [Fold.open(folder / name, outline.time) for name in outline.recent],
            refit,
            outline.rows,
        )

    @property
    def judged(self) -> Fold:
        return self.whole or self.trials[0]

    @property
    def later(self) -> list[Fold]:
        """The fits that follow the trials."""
        return [fold for fold in (self.whole, *self.recent, self.refit) if fold]
