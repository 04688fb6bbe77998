"""The latest build as the gate sees it."""

from pathlib import Path
from typing import Protocol

import numpy as np

from fourfold.core.disk import of_each_target
from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Outline, predicted_rows
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.evaluation.baselines.stored import open_baselines
from fourfold.evaluation.drift import Reference
from fourfold.evaluation.stakes import stakes_of
from fourfold.evaluation.unseen import judged_model, outputs_of
from fourfold.members.stored import Learnt
from fourfold.model.manifest import Manifest
from fourfold.model.model import Bundle
from fourfold.params.evaluate import EvaluateSettings
from fourfold.releases.gate import Gate, Incumbent, Ruling
from fourfold.releases.known_rows import KnownRows, PastOutputs
from fourfold.releases.locate import load
from fourfold.releases.store import KNOWN_ROWS, PAST_OUTPUTS, REFERENCE
from fourfold.targets.judging import Judge

from ..machinery.step import read_section


class Challenger(Protocol):
    def rule(self, released: Bundle | None, number: int) -> Ruling:
        """Against that release's model, if there is one."""
        ...

    def keep(self, folder: Path) -> None:
        """Write what its own release must remember for later gates and for scoring."""


def challenger_of(paths: PipelinePaths) -> Challenger:
    if not Manifest.open(paths.bundle).is_forecast:
        return _RowModel(paths)
    from fourfold.evaluation.forecasts.tested import Tested
    from fourfold.releases.forecasts import ForecastGate

    tested = Tested(paths, read_section(paths, "evaluate", "evaluate", EvaluateSettings))
    return ForecastGate(tested, Dataset.open(paths.ingested), load(paths.bundle).encoder)


class _RowModel:
    def __init__(self, paths: PipelinePaths) -> None:
        self._paths, self._gate = paths, gate_of(paths)

    def rule(self, released: Bundle | None, number: int) -> Ruling:
        incumbent = released and Incumbent(
            number,
            released,
            KnownRows.load(released.manifest.folder.parent / KNOWN_ROWS),
            of_each_target(released.metrics),
            PastOutputs.load(released.manifest.folder.parent / PAST_OUTPUTS),
        )
        return self._gate.rule(load(self._paths.bundle), incumbent)

    def keep(self, folder: Path) -> None:
        dataset, split = self._gate.dataset, self._gate.split
        is_refitted = bool(Outline.open(self._paths.encoded).refit)
        KnownRows.of(dataset, split, is_refitted=is_refitted).save(folder / KNOWN_ROWS)
        trained = np.concatenate([*vars(split).values()]) if is_refitted else split.train
        Reference.fit(dataset, trained).save(folder / REFERENCE)
        if is_refitted:
            past_outputs(self._gate).save(folder / PAST_OUTPUTS)


def gate_of(paths: PipelinePaths) -> Gate:
    dataset, split, blend = (
        Dataset.open(paths.ingested),
        Split.open(paths.split),
        Learnt(paths.blend),
    )
    settings = read_section(paths, "evaluate", "evaluate", EvaluateSettings)
    judges = Judge.of_each(dataset.targets, settings, stakes_of(dataset, settings))
    constants = [open_baselines(paths.baselines / str(place))[0] for place in range(len(judges))]
    found = outputs_of(paths, judged_model(paths, blend), blend, dataset, split.test)
    pairs = zip(found.retrained or found.test, found.held_out, strict=True)
    outline = Outline.open(paths.encoded)
    rows = np.append(split.test, predicted_rows(paths.encoded, outline.trials))
    return Gate(
        dataset,
        split,
        judges,
        constants,
        rows,
        [*map(np.vstack, pairs)],
        bool(outline.refit and outline.half_life),
    )


def past_outputs(gate: Gate) -> PastOutputs:
    dataset, test = gate.dataset, gate.split.test
    hashes = np.concatenate([rows.hashes(dataset.features) for rows in dataset.chunks(test)])
    return PastOutputs(hashes, np.hstack(gate.outputs)[: len(test)])
