"""Gate the latest build, and release it if it passes. The caller holds the project lock."""

import shutil
import textwrap
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fourfold.baselines.stored import open_baselines
from fourfold.bundle.manifest import METRICS, Manifest
from fourfold.bundle.predictor import load
from fourfold.console import say
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.drift import Reference
from fourfold.errors import FourfoldError, listing
from fourfold.evaluation.judging import Judge
from fourfold.evaluation.wording import capitalised, markdown_block, markdown_table
from fourfold.files import read_json
from fourfold.params.evaluate import EvaluateSettings
from fourfold.paths import PipelinePaths
from fourfold.releases.gate import Gate, Incumbent, Ruling
from fourfold.releases.history import Release
from fourfold.releases.known_rows import KnownRows
from fourfold.releases.publishing import discard_unfinished, next_number, publish
from fourfold.releases.store import BUNDLE, KNOWN_ROWS, REFERENCE, Releases, recipe_of

from .git import git
from .rollback import switching
from .step import read_section
from .versioning import stale_stages, track

_WITHDRAWN = Ruling(False, "Its data and settings have not changed since a rollback.")


@dataclass(frozen=True)
class Verdict:
    released: bool  # whether this call switched the released model
    number: int | None  # the release that answers now
    reason: str
    markdown: str
    held: bool = False  # refused, as against having nothing new to release


def release(paths: PipelinePaths, *, force: bool = False) -> Verdict:
    with switching(paths):
        discard_unfinished(paths)
        _require_fresh_build(paths)
        return _gate_and_release(paths, force)


def _require_fresh_build(paths: PipelinePaths) -> None:
    """Otherwise the test rows on disk might be rows that the bundle was trained on."""
    if stale := stale_stages(paths.root, paths.name):
        raise FourfoldError(
            f"'{paths.name}' is not built from today's data and settings ({listing(stale)} must "
            "run). Run `dvc repro` first, or fetch the build with `dvc pull`."
        )


def _gate_and_release(paths: PipelinePaths, force: bool) -> Verdict:
    releases, model = Releases.open(paths.root, paths.name), Manifest.open(paths.bundle).id
    if same := next((each for each in releases.releases if each.model == model), None):
        return _offer_again(releases, same, force)

    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    judge = Judge(
        dataset.schema.task, read_section(paths, "evaluate", "evaluate", EvaluateSettings)
    )
    constant = next(each for each in open_baselines(paths.baselines) if each.name == "constant")
    ruling = _rule(Gate(dataset, split, judge, constant), paths.bundle, releases, force)
    if not (ruling.passes or force):
        return _verdict(f"Held back the new '{paths.name}'.", ruling, releases.released, held=True)

    def fill(folder: Path) -> None:
        shutil.copytree(paths.bundle, folder / BUNDLE, copy_function=shutil.copyfile)
        KnownRows.of(dataset, split).save(folder / KNOWN_ROWS)
        Reference.fit(dataset, split.train).save(folder / REFERENCE)

    number, metrics = next_number(paths), read_json(paths.bundle / METRICS)
    origin = _origin(paths, dataset, split)
    publish(
        paths,
        Release(number, model, recipe_of(paths.bundle), judge.metric, metrics["test"], origin),
        _reason_for_git(ruling),
        forced=not ruling.passes,
        fill=fill,
        track=partial(track, paths.root),
    )
    manner = "" if ruling.passes else ", by force"
    return _verdict(f"Released {paths.name}@{number}{manner}.", ruling, number, released=True)


def _offer_again(releases: Releases, same: Release, force: bool) -> Verdict:
    """A model is released once, so that no scheduled run undoes a rollback."""
    name, label, state = releases.name, releases.label(same), releases.state(same)
    if state == "released":
        ruling = Ruling(False, f"The latest build is {name}@{label}, the released model.")
        return _verdict("Nothing new to release.", ruling, releases.released)
    ruling = Ruling(False, f"It is the model of release {label}, which was {state}.")
    if not force:
        return _verdict(f"Held back '{name}'.", ruling, releases.released, held=True)
    releases.check(same)
    releases.switch(releases.promotion(same, ruling.reason, forced=True))
    return _verdict(f"Released {name}@{label} again, by force.", ruling, same.number, released=True)


def _reason_for_git(ruling: Ruling) -> str:
    """Made of scores alone: the gate's own words may pass on an error that quotes a cell."""
    if ruling is _WITHDRAWN:
        return ruling.reason
    findings = ruling.comparisons
    sentences = [f"Against {other}, {c.outcome}: {c.evidence}." for other, c in findings.items()]
    if not ruling.passes and all(each.outcome == "wins" for each in findings.values()):
        sentences.append("It could not be compared with the released model.")
    return " ".join(sentences)


def _rule(gate: Gate, bundle: Path, releases: Releases, force: bool) -> Ruling:
    if recipe_of(bundle) in releases.withdrawn:
        return _WITHDRAWN
    try:
        incumbent = _incumbent(releases)
    except FourfoldError as error:
        if not force:
            raise
        return Ruling(False, f"The released model could not be read. {error}")
    return gate.rule(load(bundle), incumbent)


def _incumbent(releases: Releases) -> Incumbent | None:
    if (current := releases.current) is None:
        return None
    bundle = releases.bundle(current)
    return Incumbent(current.number, load(bundle), KnownRows.load(bundle.parent / KNOWN_ROWS))


def _origin(paths: PipelinePaths, dataset: Dataset, split: Split) -> dict[str, Any]:
    try:
        commit = git(paths.root, "describe", "--always", "--dirty", "--exclude=*")
    except FourfoldError:  # nothing is committed yet
        commit = None
    return {
        "commit": commit,
        "data": dataset.profile["data_hash"],
        "training_rows": len(split.train),
    }


def _verdict(
    headline: str, ruling: Ruling, number: int | None, *, released: bool = False, held: bool = False
) -> Verdict:
    say(f"{headline} {ruling.reason}")
    quoted = markdown_block(textwrap.fill(ruling.reason, 70))
    rows = [
        [other, comparison.outcome, capitalised(comparison.evidence)]
        for other, comparison in ruling.comparisons.items()
    ]
    table = markdown_table([["against", "the new model", "evidence"], *rows]) if rows else ""
    return Verdict(released, number, ruling.reason, f"**{headline}**\n\n{quoted}\n{table}\n", held)
