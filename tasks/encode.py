"""Plan the fits that the members will make, and encode each one's rows."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from fourfold.core.console import say
from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Outline
from fourfold.data.dataset import Dataset
from fourfold.data.effects import check_encode
from fourfold.data.encoder import Encoder
from fourfold.data.planning import TrialRows, recent_parts, trial_parts, weighed
from fourfold.data.splitting import Split
from fourfold.data.vectors import class_names
from fourfold.params.encode import EncodePlan
from fourfold.params.split import SplitSettings
from fourfold.params.train import CoursePlan

from .machinery.encoders import with_encoders
from .machinery.step import read_section

_NO_ROWS = np.arange(0)


def encode(paths: PipelinePaths) -> None:
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    plan = read_section(paths, "encode", "encode", EncodePlan)
    course = read_section(paths, "encode", "course", CoursePlan)
    check_encode(plan, dataset)
    plan, embedders = with_encoders(paths, dataset, plan)
    first = Encoder.fit(dataset, split.train, plan, embedders)
    settings = read_section(paths, "encode", "split", SplitSettings)
    trials = trial_parts(dataset, split, settings, course, first.layout)
    fits = {f"trial{place}": parts for place, parts in enumerate(trials, 1)}
    names, encoders = list(fits), dict.fromkeys(fits, first)

    # An encoder learns a text's telling words from the targets, and a date's range from the rows.
    is_dense = not (first.layout.has_towers or dataset.has_ngrams)
    is_bagged = len(trials) > 1 and dataset.times is None and is_dense
    if len(trials) > 1:
        fits["whole"] = TrialRows(np.concatenate([split.train, split.validation]), _NO_ROWS)
        whole = Encoder.fit(dataset, fits["whole"].train, plan, embedders)
        encoders = {
            name: whole
            if is_bagged or name == "whole"
            else Encoder.fit(dataset, parts.train, plan, embedders)
            for name, parts in fits.items()
        }

    half_life, judged = None, list(fits)[-1]
    if course.is_tuned and is_dense and first.layout.has_table and len(trials[0].held_out):
        dataset, half_life = _probed(dataset, trials, [encoders[n] for n in names], plan, settings)
        encoders = {
            name: each.with_targets(
                dataset, fits[judged if is_bagged else name].train, plan.settings
            )
            for name, each in encoders.items()
        }

    recent = {}
    if is_refitted := dataset.times is not None if course.refit is None else course.refit:
        if dataset.times is not None:
            found = recent_parts(dataset.times, split, first.layout, half_life)
            recent = {f"recent{place}": parts for place, parts in enumerate(found, 1)}
        everything = np.concatenate([split.train, split.validation, split.test])
        fits |= recent | {"refit": TrialRows(everything, _NO_ROWS)}

    shutil.rmtree(paths.encoded, ignore_errors=True)
    for name, parts in fits.items():
        encoder = encoders.get(name) or Encoder.fit(dataset, parts.train, plan, embedders)
        _write(paths.encoded / name, dataset, encoder, parts, half_life)
    outline = Outline(
        names,
        "whole" if "whole" in fits else None,
        list(recent),
        "refit" if is_refitted else None,
        is_bagged,
        course.is_blended,
        len(weighed(dataset, fits[judged].train, half_life)[0]),
        half_life,
        settings.time,
    )
    outline.save(paths.encoded)
    for note in outline.notes(dataset.targets):
        say(note)


def _probed(
    dataset: Dataset,
    trials: list[TrialRows],
    encoders: list[Encoder],
    plan: EncodePlan,
    split: SplitSettings,
) -> tuple[Dataset, int | None]:
    from fourfold.members.probing import Probe

    probe = Probe(dataset, trials, encoders, plan.settings, split.time)
    targets = probe.forms()
    half_life = None if dataset.times is None else probe.half_life(targets)
    return replace(dataset, targets=targets), half_life


def _write(
    folder: Path, dataset: Dataset, encoder: Encoder, parts: TrialRows, half_life: int | None
) -> None:
    rows, weights = weighed(dataset, parts.train, half_life)
    encoder.examples(dataset, rows, folder / "train")
    if weights is not None:
        np.save(folder / "train" / "truths" / "weights.npy", weights)
    if len(parts.held_out):
        encoder.examples(dataset, parts.held_out, folder / "held_out")
    if (names := class_names(encoder)) is not None:
        np.save(folder / "names.npy", names)
    np.save(folder / "rows.npy", parts.held_out)
    encoder.save(folder / "encoder.json")
