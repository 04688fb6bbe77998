"""Encoding the folds of a search. Each gets an encoder fitted on its own training rows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

from ...core.errors import SettingError
from ...data.dataset import Dataset
from ...data.encoder import Encoder
from ...data.examples import Layout
from ...data.splitting import fold_rows
from ...params.encode import EncodePlan
from ...params.split import SplitSettings
from ...params.tune import TuneSettings
from ...pretrained.folders import Embedders
from ...targets.target import Target
from .jobs import Job

_VALIDATION_PARTS = 8


class FoldSource(Protocol):
    """What a search needs of the data."""

    tune: TuneSettings
    job_type: ClassVar[type[Job]]

    @property
    def metric(self) -> str: ...

    @property
    def row_count(self) -> int: ...

    @cached_property
    def layout(self) -> Layout: ...

    def folder_for(self, job: Job) -> Path: ...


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
    job_type: ClassVar[type[Job]] = Job

    @property
    def metric(self) -> str:
        return _chosen_metric(self.tune.metric, self.dataset.targets)

    @property
    def row_count(self) -> int:
        return len(self.rows)

    def folder_for(self, job: Job) -> Path:
        """Validation rows also give the n-gram path its share."""
        has_path = job.model.wants_ngrams and bool(self.layout.sizes("ngrams"))
        return self.folder(with_validation=job.needs_validation or has_path)

    @cached_property
    def layout(self) -> Layout:
        return Encoder.fit(self.dataset, self.rows, self.plan, self.embedders).layout

    def folder(self, *, with_validation: bool) -> Path:
        """Written when first asked for."""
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


def _chosen_metric(wanted: str | None, targets: list[Target]) -> str:
    """`loss` stands for each target's own, where they differ."""
    usual = {target.loss_metric for target in targets}
    default = usual.pop() if len(usual) == 1 else "loss"
    for target in targets:
        if wanted and wanted not in target.metrics:
            problem = f"is {wanted}, but {target.name!r} is {target.title}"
            raise SettingError("tune.metric", f"{problem}. Remove it, to go by {default}.")
    return wanted or default
