"""Gate the latest build, and release it if it passes. The caller holds the project lock."""

import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fourfold.core.console import say
from fourfold.core.disk import of_each_target, read_json
from fourfold.core.errors import FourfoldError, listing
from fourfold.core.paths import PipelinePaths
from fourfold.core.wording import capitalised, code_span, markdown_block, markdown_table
from fourfold.evaluation.results import cautions_of
from fourfold.model.manifest import METRICS, Manifest
from fourfold.releases.gate import FRESHER, Ruling
from fourfold.releases.history import Release
from fourfold.releases.locate import load
from fourfold.releases.publishing import discard_unfinished, next_number, publish
from fourfold.releases.store import BUNDLE, Releases, recipe_of

from ..machinery.git import git
from ..machinery.versioning import stale_stages, track
from .challengers import Challenger, challenger_of
from .rollback import switching

_WITHDRAWN = Ruling(False, "Its data and settings have not changed since a rollback.")


@dataclass(frozen=True)
class Verdict:
    released: bool  # whether this call switched the released model
    number: int | None  # the release that answers now
    headline: str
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

    challenger = challenger_of(paths)
    ruling = _rule(challenger, paths.bundle, releases, force)
    cautions = cautions_of(of_each_target(read_json(paths.evaluation)))
    if not (ruling.passes or force):
        return _verdict(
            f"Held back the new '{paths.name}'.",
            ruling,
            releases.released,
            held=True,
            cautions=cautions,
        )

    def fill(folder: Path) -> None:
        # File by file, since `copytree` turns a full disk into a list of tuples.
        for file in filter(Path.is_file, paths.bundle.rglob("*")):
            (copy := folder / BUNDLE / file.relative_to(paths.bundle)).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copyfile(file, copy)
        challenger.keep(folder)

    number, (metric, scores) = next_number(paths), _scores(paths)
    origin = _origin(paths)
    publish(
        paths,
        Release(number, model, recipe_of(paths.bundle), metric, scores, origin),
        _reason_for_git(ruling),
        forced=not ruling.passes,
        fill=fill,
        track=partial(track, paths.root),
    )
    manner = "" if ruling.passes else ", by force"
    return _verdict(
        f"Released {paths.name}@{number}{manner}.", ruling, number, released=True, cautions=cautions
    )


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
    return " ".join(sentences + [FRESHER] * ruling.is_for_freshness)


def _rule(challenger: Challenger, bundle: Path, releases: Releases, force: bool) -> Ruling:
    if recipe_of(bundle) in releases.withdrawn:
        return _WITHDRAWN
    if (current := releases.current) is None:
        return challenger.rule(None, 0)
    try:
        released = load(releases.bundle(current))
    except FourfoldError as error:
        if not force:
            raise
        return Ruling(False, f"The released model could not be read. {error}")
    if released.manifest.is_forecast != Manifest.open(bundle).is_forecast:
        return Ruling(False, f"Of it and release {current.number}, only one is a forecast.")
    return challenger.rule(released, current.number)


def _scores(paths: PipelinePaths) -> tuple[str, dict[str, float]]:
    """A lone target's metric and all its scores, or the chief score of each of several."""
    scores = [each["test"] for each in of_each_target(read_json(paths.bundle / METRICS))]
    chief = [(e["metric"], e["target"]) for e in of_each_target(read_json(paths.evaluation))]
    if len(chief) == 1:
        return chief[0][0], scores[0]
    pairs = zip(chief, scores, strict=True)
    return "", {f"{metric} of {name}": s[metric] for (metric, name), s in pairs if metric in s}


def _origin(paths: PipelinePaths) -> dict[str, Any]:
    try:
        commit = git(paths.root, "describe", "--always", "--dirty", "--exclude=*")
    except FourfoldError:  # nothing is committed yet
        commit = None
    return {
        "commit": commit,
        "data": Manifest.open(paths.bundle).provenance["data_hash"],
        "training_rows": read_json(paths.metrics)["rows"]["train"],
    }


def _verdict(
    headline: str,
    ruling: Ruling,
    number: int | None,
    *,
    released: bool = False,
    held: bool = False,
    cautions: Sequence[str] = (),
) -> Verdict:
    warnings = [f"Caution: {caution}" for caution in cautions]
    say("\n".join([f"{headline} {ruling.reason}", *warnings]))
    quoted = markdown_block(
        "\n".join(textwrap.fill(each, 70) for each in (ruling.reason, *warnings))
    )
    rows = [
        [
            code_span(other).replace("|", " ") if "'" in other else other,
            comparison.outcome,
            capitalised(comparison.evidence),
        ]
        for other, comparison in ruling.comparisons.items()
    ]
    table = markdown_table([["against", "the new model", "evidence"], *rows]) if rows else ""
    markdown = f"**{headline}**\n\n{quoted}\n{table}\n"
    return Verdict(released, number, headline, ruling.reason, markdown, held)
