"""Tracking data, running stages, pulling and pushing, through DVC's Python API."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import dvc.stage.run
import psutil
from dvc.exceptions import DownloadError
from dvc.ignore import DvcIgnoreFilter
from dvc.lock import LockError, make_lock
from dvc.repo import Repo, lock_repo
from dvc.repo.reproduce import get_active_graph, plan_repro
from dvc.rwlock import RWLOCK_FILE, rwlock
from dvc.stage import PipelineStage
from dvc.stage.serialize import to_lockfile
from dvc.utils.serialize import dumps_yaml, parse_yaml_for_update
from dvc_data.hashfile import check, load
from dvc_objects.errors import ObjectFormatError
from dvc_objects.fs.local import localfs

from fourfold.core.console import say
from fourfold.core.disk import read_json, write_text
from fourfold.core.errors import FourfoldError, PassingError, listing

from ..graph import RESULTS, VERSIONS
from .dvc_file import update_dvc_file
from .dvc_repo import is_as_last_agreed, note_agreement, opened
from .fingerprint import refresh_pin
from .git import work_tree
from .lock_entries import LOCK, with_entry
from .waiting import when_free

Result = Literal["up to date", "restored from the cache", "done"]


def initialise(root: Path) -> None:
    logging.getLogger("dvc").setLevel(logging.ERROR)
    if not (root / ".dvc").is_dir():
        Repo.init(str(root), subdir=work_tree(root) != root).close()
    with opened(root) as repo, repo.config.edit() as config:
        config["core"].update(analytics=False, check_update=False, autostage=True)


def track(root: Path, path: Path) -> None:
    """`dvc add`, unless a stage writes the path."""
    with opened(root) as repo:
        if not any(out.stage.cmd for out in _outputs_over(repo, root / path)):
            for stage in repo.add(str(root / path)):
                note_agreement(root, stage)


def ignored_within(root: Path, folder: Path) -> list[Path]:
    """What DVC skips as it hashes a folder: the entries of `.dvcignore`, and other projects."""
    skip, ignored = DvcIgnoreFilter(localfs, str(root)), []
    for above, folders, files in os.walk(folder):
        names = {*folders, *files}
        folders[:], files = skip(above, folders, files)
        ignored += [Path(above, name) for name in names.difference(folders, files)]
    return ignored


def _outputs_over(repo: Any, path: Path) -> list[Any]:
    return [out for out in repo.index.outs if path.is_relative_to(out.fs_path)]


def is_output(root: Path, path: Path) -> bool:
    """Whether a stage writes this path, or `dvc pull` brings it."""
    with opened(root) as repo:
        return bool(_outputs_over(repo, path))


@contextmanager
def claimed(root: Path) -> Iterator[None]:
    """Mark the whole project as being written, in the file in which `dvc repro` marks its stages.

    A `dvc repro` that starts meanwhile stops at once and names this process.
    """

    def holder(error: Exception) -> str:
        found = re.search(r"\(PID (\d+)\): (.*)", str(error))
        return f"`{found[2]}` (process {found[1]})" if found else "another DVC command"

    with opened(root) as repo, ExitStack() as stack:
        hardlink = repo.config["core"].get("hardlink_lock", False)
        # The mark must equal the one that DVC makes for this process, or they block each other.
        mark = (repo.tmp_dir, repo.fs, " ".join(sys.argv), [], [repo.root_dir], hardlink)

        def take() -> None:
            # Between two stages `dvc repro` has no marks, but holds this lock.
            with repo.lock:
                _drop_dead_marks(repo.tmp_dir, hardlink)
                stack.enter_context(rwlock(*mark))

        stack.callback(_drop_dead_marks, repo.tmp_dir, hardlink)
        when_free(take, LockError, holder)
        yield


def _drop_dead_marks(folder: str, hardlink: bool) -> None:
    """Clear what would stop DVC for good: a half-written file, or a process id now in other use."""
    path = Path(folder, RWLOCK_FILE)
    with suppress(FileNotFoundError, LockError), make_lock(f"{path}.lock", folder, False, hardlink):
        try:
            marks = read_json(path)
        except ValueError:
            marks = {}
        readers = [mark for each in marks.get("read", {}).values() for mark in each]
        owners = {mark["pid"] for mark in (*marks.get("write", {}).values(), *readers)}
        if not any(_has_run_since(owner, path.stat().st_mtime) for owner in owners):
            path.unlink()


def _has_run_since(pid: int, moment: float) -> bool:
    try:
        process = psutil.Process(pid)
        # The system gives start times only to within a second or so.
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < moment + 2
    except psutil.NoSuchProcess:
        return False


def _record(stage: Any) -> None:
    """DVC would parse all of the lock file, and rewrite it in place, where a kill can cut it."""
    if not isinstance(stage, PipelineStage):
        return stage.dump()
    path = Path(stage.path).with_name(LOCK)
    lock, entry = path.read_text("utf-8") if path.exists() else "", to_lockfile(stage)
    text = with_entry(lock, str(stage.name), dumps_yaml({"schema": "2.0", "stages": entry}))
    if text is None:
        whole = parse_yaml_for_update(lock, path) or {"schema": "2.0"}
        text = dumps_yaml(whole | {"stages": {**whole.get("stages", {}), **entry}})
    if text != lock:
        write_text(path, text)
        stage.repo.scm_context.track_file(os.path.relpath(path))


@dataclass(frozen=True)
class Stage:
    root: Path
    repo: Any
    stage: Any

    @property
    def name(self) -> str:
        return self.stage.addressing

    def is_stale(self) -> bool:
        with self.repo.lock:
            return self.stage.changed()

    def reproduce(self, run: Callable[..., None], *, force: bool = False) -> Result:
        """Do what `dvc repro` does, but call `run(root, step, name)` for `fourfold stage`."""
        in_a_shell = dvc.stage.run.cmd_run
        ran = []

        def in_this_process(stage: Any, **options: Any) -> None:
            ran.append(stage)
            words = str(stage.cmd).split()
            if words[:2] == ["fourfold", "stage"]:
                run(self.root, *words[2:])
            else:
                in_a_shell(stage, **options)

        dvc.stage.run.cmd_run = in_this_process
        try:
            with self.repo.lock, self.repo.scm_context(quiet=True):
                if not self.stage.reproduce(force=force):
                    return "up to date"
                _record(self.stage)
                if self.stage.is_data_source:
                    note_agreement(self.root, self.stage)
        finally:
            dvc.stage.run.cmd_run = in_a_shell
        return "done" if ran or not self.stage.cmd else "restored from the cache"


@contextmanager
def stages_of(root: Path, names: list[str]) -> Iterator[list[Stage]]:
    """The stages that build these pipelines, in order, then `results`. No names means all."""
    update_dvc_file(root)
    refresh_pin(root)
    with opened(root) as repo:
        with lock_repo(repo):
            graph = get_active_graph(repo.index.graph)
        known = {stage.addressing: stage for stage in graph if stage.cmd}
        if VERSIONS in known:
            known[VERSIONS].always_changed = False  # its work was done just above
        exports = [f"export@{name}" for name in names]
        if missing := [name for name in exports if name not in known]:
            raise FourfoldError(f"dvc.yaml has no stage {listing(missing)}.")
        # One pipeline after another, where DVC's own order would mix them.
        targets = exports or sorted(known, key=lambda name: not name.startswith("export@"))
        needed = (stage for name in targets for stage in plan_repro(graph, [known[name]]))
        plan = list(dict.fromkeys([*needed, *filter(None, [known.get(RESULTS)])]))
        # Every pipeline's settings are checked before any of them trains.
        plan.sort(
            key=lambda stage: stage.addressing.partition("@")[0] not in (VERSIONS, "configure")
        )
        yield [Stage(root, repo, stage) for stage in plan]


def stale_stages(root: Path, *names: str) -> list[str]:
    with stages_of(root, list(names)) as stages:
        building = (stage for stage in stages if stage.name not in (VERSIONS, RESULTS))
        return [stage.name for stage in building if stage.is_stale()]


def changed_inputs(root: Path, stage_name: str) -> list[Path]:
    """A stage's inputs that are not what they were when it last ran."""
    with opened(root) as repo, lock_repo(repo):
        return [Path(dep.fs_path) for dep in repo.stage.get_target(stage_name).deps if dep.status()]


def has_remote(root: Path) -> bool:
    with opened(root) as repo:
        return bool(repo.config["core"].get("remote"))


def pull(root: Path) -> None:
    """Bring in what git's `.dvc` files name, but never over data that was changed here."""
    with opened(root) as repo:
        with lock_repo(repo):
            sources = [stage for stage in repo.index.stages if stage.is_data_source]
            wanted = [stage for stage in sources if not _is_edited(root, repo, stage)]
        targets = [stage.addressing for stage in wanted]
        if repo.config["core"].get("remote"):
            with _remote_faults("pull from"):
                if targets:
                    repo.fetch(targets)
                # Outputs that nobody pushed can be built again.
                with suppress(DownloadError):
                    repo.fetch()
        for stage in wanted:
            if not any(out.changed_cache() for out in stage.outs):
                repo.checkout(stage.addressing)
                note_agreement(root, stage)
            elif any(out.exists and out.changed_checksum() for out in stage.outs):
                raise FourfoldError(
                    f"{stage.addressing} names data that isn't on this machine. Get it with "
                    f"`dvc pull`, or keep what is here with `dvc commit {stage.addressing}`."
                )


def _is_edited(root: Path, repo: Any, stage: Any) -> bool:
    """Whether data differs from its pointer by an edit here, and not by a pointer from git."""
    differing = [out for out in stage.outs if out.exists and out.changed_checksum()]
    if not differing:
        return False
    if not is_as_last_agreed(root, stage):
        if all(_is_cached(out) for out in differing):
            return False  # an earlier version, which loses nothing by being replaced
        is_input = repo.index.graph.in_degree(stage)
        if is_input and any(out.changed_cache() for out in differing):
            raise FourfoldError(
                f"{differing[0]} was changed here, and {stage.addressing} names other new data. "
                f"Keep yours with `dvc add {differing[0]}`, or move it away and run `dvc pull`."
            )
    say(f"Keeping {differing[0]}, which has changed here.")
    return True


def _is_cached(out: Any) -> bool:
    """Whether DVC's cache holds all that is at this path now."""
    try:
        check(out.cache, load(out.cache, out.get_hash()))
    except FileNotFoundError, ObjectFormatError:
        return False
    return True


def push(root: Path) -> None:
    with opened(root) as repo, _remote_faults("push to"):
        say(f"Pushed {repo.push():,} files to the DVC remote.")


@contextmanager
def _remote_faults(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each kind of remote has errors of its own
        raise PassingError(f"Could not {action} the DVC remote: {error}") from error
