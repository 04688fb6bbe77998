"""A pipeline's builds in the workspace, in commits and in experiments.

This reads git and DVC's files itself, since DVC takes a second to start and more for each commit.
"""

import configparser
import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fourfold.core.paths import PipelinePaths

from ..graph import PIN, STEPS
from .git import git, has_commits, stored_files
from .lock_entries import LOCK, entry_of

WORKSPACE = "workspace"
_MOST_READ = 300
_ENTRY = re.compile(r"^    - path:\s+(.+)\n(?:      .*\n)*?      md5: '?([\w.]+)", re.MULTILINE)
_PARAMS = re.compile(r"^    params:\n((?:(?:      .*)?\n)+)", re.MULTILINE)
_EXPERIMENT = re.compile(r"refs/exps/[0-9a-f]{2}/[0-9a-f]{38,}/(.+)")


@dataclass(frozen=True)
class Build:
    label: str
    kind: str  # workspace, commit or experiment
    time: float
    paths: PipelinePaths
    cache: Path
    lock: str
    metrics: str

    def _stage(self, step: str) -> str:
        return found[1] if (found := entry_of(self.lock, f"{step}@{self.paths.name}")) else ""

    def _hashes(self, step: str) -> dict[str, str]:
        return dict(_ENTRY.findall(self._stage(step)))

    def _hash(self, step: str, path: Path) -> str | None:
        return self._hashes(step).get(path.relative_to(self.paths.root).as_posix())

    def _cached(self, md5: str | None) -> Any:
        file = self.cache / "files" / "md5" / md5[:2] / md5[2:] if md5 else None
        return json.loads(file.read_bytes()) if file and file.is_file() else None

    def output(self, name: str) -> Any:
        """One of `evaluate`'s JSON files, or None if it isn't on this machine."""
        path = getattr(self.paths, name)
        if self.kind == WORKSPACE and path.is_file():
            return json.loads(path.read_bytes())
        return self._cached(self._hash("evaluate", path))

    @cached_property
    def _params(self) -> str:
        return found[1] if (found := _PARAMS.search(self._stage("configure"))) else ""

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those that it was built with, whatever `params.yaml` said by then."""
        from ruamel.yaml import YAML

        [by_key] = YAML(typ="safe").load(textwrap.dedent(self._params)).values()
        return by_key[f"pipelines.{self.paths.name}"]

    @property
    def data(self) -> str | None:
        made = self.paths.processed.relative_to(self.paths.root).as_posix()
        hashes = self._hashes("ingest").items()
        return next((md5 for path, md5 in hashes if not path.startswith(f"{made}/")), None)

    @property
    def code(self) -> str | None:
        return self._hashes("configure").get(PIN)

    @property
    def predictions(self) -> str | None:
        return self._hash("evaluate", self.paths.predictions)

    @property
    def identity(self) -> tuple[Any, ...]:
        return self._params, self.data, self.predictions, self.metrics

    @property
    def is_whole(self) -> bool:
        """After a run that failed, the lock has the new settings beside the old scores."""
        if not (self._params and self.predictions and self.metrics.startswith("{")):
            return False
        folder = self.paths.config("ingest").parent
        inside = folder.relative_to(self.paths.root).as_posix()
        listed = self._cached(self._hash("configure", folder)) or []
        known = {f"{inside}/{entry['relpath']}": entry["md5"] for entry in listed}
        entries = (e for step in STEPS if step != "export" for e in self._hashes(step).items())
        is_merged = "\n<<<<<<<" not in f"{self.lock}{self.metrics}"
        return is_merged and all(known.setdefault(path, md5) == md5 for path, md5 in entries)


def builds_of(root: Path, names: list[str]) -> dict[str, list[Build]]:
    """Each pipeline's, oldest first."""
    cache, found = _cache_folder(root), {}
    for name in names:
        paths = PipelinePaths(root, name)
        files = [LOCK, paths.metrics.relative_to(root).as_posix()]
        revisions = list(_revisions(root, files[1])) if has_commits(root) else []
        texts = stored_files(root, [f"{sha}:./{file}" for sha, *_ in revisions for file in files])
        revisions.append(("", WORKSPACE, WORKSPACE, float("inf")))
        texts += [(root / each).read_bytes() if (root / each).is_file() else b"" for each in files]
        texts = [text.decode(errors="replace").replace("\r\n", "\n") for text in texts]
        builds = [
            Build(label, kind, time, paths, cache, lock, metrics)
            for (_, label, kind, time), lock, metrics in zip(
                revisions, texts[::2], texts[1::2], strict=True
            )
            if metrics
        ]
        found[name] = sorted(builds, key=lambda build: build.time)
    return found


def _revisions(root: Path, metrics: str) -> Iterator[tuple[str, str, str, float]]:
    """The commits that changed the scores, and then the experiments."""
    words = ("--no-show-signature", f"-{_MOST_READ}", "--format=%H %ct %h %s")
    for line in reversed(git(root, "log", *words, "--", metrics).split("\n")):
        if line:
            sha, time, label = line.split(" ", 2)
            yield sha, label, "commit", float(time)
    words = (f"--count={_MOST_READ}", "--format=%(objectname) %(committerdate:unix) %(refname)")
    for line in git(root, "for-each-ref", "--sort=-committerdate", *words, "refs/exps").split("\n"):
        if named := _EXPERIMENT.fullmatch(line.rpartition(" ")[2]):
            sha, time, _ = line.split(" ")
            yield sha, named[1], "experiment", float(time)


def _cache_folder(root: Path) -> Path:
    config, home = configparser.RawConfigParser(strict=False), root / ".dvc"
    try:
        config.read([home / "config", home / "config.local"], encoding="utf-8")
        stated = config.get("cache", "dir", fallback="cache").strip("\"'")
        if (folder := home / Path(stated).expanduser()).is_dir() or not home.is_dir():
            return folder
    except configparser.Error:
        pass
    from .dvc_repo import opened

    with opened(root) as repo:  # which knows the machine's own settings too
        return Path(repo.cache.local_cache_dir)
