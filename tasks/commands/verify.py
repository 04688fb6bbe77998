"""Rebuilding a model from its raw data in a scratch folder, and comparing it with the build."""

import filecmp
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fourfold.core.console import say
from fourfold.core.disk import read_json
from fourfold.core.errors import FourfoldError, listing
from fourfold.core.paths import PipelinePaths

from ..graph import PIN, STEPS
from ..machinery.runner import run_stage
from ..machinery.versioning import changed_inputs


@dataclass(frozen=True)
class Rebuild:
    different_files: list[str]
    first_different_step: str | None
    changes: list[str]  # what is not as it was at the build


def verify(built: PipelinePaths, data_path: str) -> Rebuild:
    data = built.root / data_path
    for needed in (built.bundle, built.metrics, built.machine, built.config("export"), data):
        if not needed.exists():
            raise FourfoldError(
                f"{os.path.relpath(needed, built.root)} is missing, so there is nothing to "
                f"compare. Run `dvc repro export@{built.name}` or `dvc pull` first."
            )
    with TemporaryDirectory(prefix="fourfold-verify-") as folder:
        # The same depth as the project, so that a data path may start with `..`.
        again = PipelinePaths(Path(folder, *built.root.parts[1:]), built.name)
        _link_inputs(built, again, data_path)
        for step in ("configure", *STEPS):
            say(f"Rebuilding: {step}")
            with _silence():
                run_stage(again.root, step, again.name)
        changes = [*_config_changes(built, again), *_machine_changes(built, again)]
        if Path(os.path.normpath(data)) in changed_inputs(built.root, f"ingest@{built.name}"):
            changes.insert(0, f"data: {data_path} has changed")
        steps = (name for name, step in STEPS.items() if _differing(built, again, step.writes))
        return Rebuild(_differing(built, again, ("metrics", "bundle")), next(steps, None), changes)


@contextmanager
def _silence() -> Iterator[None]:
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _link_inputs(built: PipelinePaths, again: PipelinePaths, data_path: str) -> None:
    """Let the scratch project see the user's files, and nothing that Fourfold made."""
    made = [built.processed.parent, built.artifacts.parent, built.scratch.parent]
    made += [built.root / name for name in (PIN, ".dvc", ".git")]
    again.processed.parent.mkdir(parents=True)
    for path in (*built.root.iterdir(), *built.processed.parent.parent.iterdir()):
        link = again.root / path.relative_to(built.root)
        if path not in made and not link.exists():
            link.symlink_to(path)
    for part in reversed((Path(data_path), *Path(data_path).parents)):
        if not (again.root / part).exists():
            (again.root / part).symlink_to((built.root / part).resolve())


def _differing(built: PipelinePaths, again: PipelinePaths, outputs: tuple[str, ...]) -> list[str]:
    names = {
        path.relative_to(paths.root)
        for paths in (built, again)
        for output in outputs
        if output != "machine"
        for path in (getattr(paths, output), *getattr(paths, output).rglob("*"))
        if path.is_file()
    }
    _, unequal, missing = filecmp.cmpfiles(built.root, again.root, names, shallow=False)
    return sorted(Path(name).as_posix() for name in (*unequal, *missing))


def _changed(before: dict[str, Any], after: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _changed(old, new, f"{prefix}{key}.")
        elif old != new:
            yield f"{prefix}{key} was {old}, and is {new}"


def _config_changes(built: PipelinePaths, again: PipelinePaths) -> list[str]:
    pairs = {step: (read_json(built.config(step)), read_json(again.config(step))) for step in STEPS}
    before, after = pairs["export"]
    changes = [f"settings: {each}" for each in _changed(before["pipeline"], after["pipeline"])]
    if edited := [step for step, (old, new) in pairs.items() if old["code"] != new["code"]]:
        changes.append(f"code: Fourfold's code for {listing(edited)} has changed")
    for old, new in pairs.values():
        changes += [f"library: {each}" for each in _changed(old["libraries"], new["libraries"])]
    return list(dict.fromkeys(changes))


def _machine_changes(built: PipelinePaths, again: PipelinePaths) -> list[str]:
    changes = _changed(read_json(built.machine), read_json(again.machine))
    return [f"machine: {each}" for each in changes]
