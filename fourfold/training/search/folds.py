"""Encoding the folds of a search. Each gets an encoder fitted on its own training rows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ...data.dataset import Dataset
from ...data.encoder import Encoder
from ...data.examples import Layout
from ...data.splitting import fold_rows
from ...params.encode import EncodePlan
from ...params.split import SplitSettings
from ...params.tune import TuneSettings
from ...pretrained.folders import Embedders

_VALIDATION_PARTS = 8


@dataclass
class Folds:
    """`rows` are the training rows: the search sees no others."""

    dataset: Dataset
    rows: np.ndarray
    split: SplitSettings
    plan: EncodePlan
    tune: TuneSettings
    scratch: Path
    embedders: Embedders | None = None

    @cached_property
    def layout(self) -> Layout:
        return Encoder.fit(self.dataset, self.rows, self.plan, self.embedders).layout

    def folder(self, *, with_validation: bool) -> Path:
        """A folder for `open_folds`, written when first asked for."""
        folder = self.scratch / ("with_validation" if with_validation else "whole")
        if not folder.exists():
            for place, (train, held_out) in enumerate(self._divided(self.rows, self.tune.folds)):
                parts = {"train": train, "held_out": held_out}
                if with_validation:
                    parts["train"], parts["validation"] = self._divided(train, _VALIDATION_PARTS)[
                        -1
                    ]
                encoder = Encoder.fit(self.dataset, parts["train"], self.plan, self.embedders)
                encoder.save(folder / f"{place:02}" / "encoder.json")
                for name, rows in parts.items():
                    encoder.examples(self.dataset, rows, folder / f"{place:02}" / name)
        return folder

    def _divided(self, rows: np.ndarray, folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
        return fold_rows(self.dataset, rows, self.split, folds=folds, seed=self.tune.seed)
