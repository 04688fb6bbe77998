"""Snapshots of data from elsewhere, as the stages of `dvc import-url` and `dvc import-db`.

Those commands and `dvc update` delete the data before they read. So here the data first fills a
draft, which takes the snapshot's place only once the caller has found it fit.
"""

import csv
import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from dvc.dependency import Dependency
from dvc.fs import download, parse_external_url
from dvc.repo import lock_repo
from sqlalchemy import Engine, create_engine, event
from sqlalchemy.exc import NoSuchModuleError
from sqlalchemy.pool import NullPool

from fourfold.core.console import progress
from fourfold.core.disk import add_lines
from fourfold.core.errors import FourfoldError, PassingError
from fourfold.core.paths import local_state
from fourfold.files.spelling import text_of

from .drivers import missing_driver
from .dvc_repo import note_agreement, opened
from .git import is_ignored
from .origins import Origin, origin_of

_LOCAL_CONFIG = ".dvc/config.local"
_ROWS_AT_ONCE = 10_000
_PLAIN = (str, int, float, bool)


@dataclass(frozen=True)
class Draft:
    origin: Origin
    path: Path
    version: Any
    """What a store said of its files just before they were read."""


@contextmanager
def drafted(root: Path, origin: Origin, pipeline: str) -> Iterator[Draft]:
    """Read the data into a folder that is cleared afterwards, or after a kill the next time."""
    folder = local_state(root) / "incoming" / pipeline
    shutil.rmtree(folder, ignore_errors=True)
    path = folder / "new" / origin.file_name(pipeline)
    path.parent.mkdir(parents=True)
    try:
        with opened(root) as repo:
            version = _ask(origin, lambda: _read(repo, origin, path))
        files = [each for each in (path, *path.rglob("*")) if each.is_file()]
        if not any(file.stat().st_size for file in files):
            raise FourfoldError(f"Reading {origin.public} gave no data.")
        yield Draft(origin, path, version)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _read(repo: Any, origin: Origin, path: Path) -> Any:
    if origin.query:
        _export(_engine(origin), origin.query, path)
        return None
    files, remote_path = parse_external_url(origin.address)
    if origin.kind == "web":
        # DVC's `download` would show the query string beside its progress bar.
        files.get_file(origin.address, str(path))
        return None
    version = _version(repo, origin)
    download(files, remote_path, str(path))
    return version


def _export(engine: Engine, query: str, path: Path) -> None:
    """DVC's own export passes decimals, and whole numbers beside nulls, through floats."""
    with (
        engine.connect() as connection,
        path.open("w", encoding="utf-8", newline="") as file,
        progress("Reading", None, "rows") as advance,
    ):
        result = connection.execution_options(stream_results=True).exec_driver_sql(query)
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(result.keys())
        for rows in result.partitions(_ROWS_AT_ONCE):
            writer.writerows([c if type(c) in _PLAIN else text_of(c) for c in row] for row in rows)
            advance(len(rows))


def _engine(origin: Origin) -> Engine:
    # Otherwise drivers take the % of `like 'a%'` for a placeholder.
    options = {"no_parameters": True}
    engine = create_engine(origin.address, poolclass=NullPool, execution_options=options)
    if engine.name == "sqlite":
        # Nothing is ever committed, but SQLite's driver runs a `drop` outside any transaction.
        event.listen(engine, "connect", lambda opening, _: opening.execute("pragma query_only = 1"))
    return engine


def _version(repo: Any, origin: Origin) -> Any:
    version = Dependency(None, origin.address, repo=repo)
    version.fs.info(version.fs_path)  # which, unlike `save`, tells a refusal from a missing file
    version.save()
    return version


def _ask(origin: Origin, work: Callable[[], Any]) -> Any:
    """A driver's error may hold secrets, so it is neither raised nor chained to what is."""
    try:
        return work()
    except Exception as error:  # each driver has errors of its own
        problem = _explained(origin, error)
    raise problem


def _explained(origin: Origin, error: Exception) -> Exception:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return OSError(error.errno, os.strerror(error.errno))
    if isinstance(error, ImportError):
        return missing_driver(error) or FourfoldError(
            f"Reading {origin.public} needs the module '{error.name}'. Install its package."
        )
    if isinstance(error, NoSuchModuleError):
        return FourfoldError(
            f"SQLAlchemy has no dialect for {origin.public}. Check how the URL starts, or "
            "install the package that adds the dialect."
        )
    # SQLAlchemy and pandas wrap the database's own words in the statement and links to manuals.
    cause = getattr(error, "orig", None) or getattr(error.__cause__, "orig", None) or error
    if status := getattr(error, "status", None):
        words = f"the server answers with status {status}"
    elif isinstance(error, FileNotFoundError):
        words = "there is nothing at that address"
    else:
        words = origin.without_secrets(str(cause)).strip().rstrip(".?") or type(cause).__name__
    check = "the URL, its credentials and the query" if origin.query else "the address and access"
    return PassingError(f"Could not read {origin.public}: {words}.\nCheck {check}.")


def add_snapshot(root: Path, path: Path, draft: Draft, pipeline: str) -> None:
    """Put a draft at a free path, and write the pointer that says where it came from."""
    origin = draft.origin
    with opened(root) as repo, lock_repo(repo), repo.scm_context(quiet=True):
        taken = {_marks(stage).get("private") for stage in repo.index.stages}
        names = (f"fourfold-{pipeline.lower()}{f'-{n}' if n > 1 else ''}" for n in count(1))
        private = next(name for name in names if name not in taken)
        database = {"connection": private, "file_format": "csv", "query": origin.query}
        path.parent.mkdir(parents=True, exist_ok=True)
        stage = repo.stage.create(
            single_stage=True,
            validate=False,
            fname=f"{path}.dvc",
            wdir=str(path.parent),
            deps=[None if origin.query else origin.public],
            outs=[path.name],
            db=database if origin.query else None,
        )
        repo.check_graph(stages={stage})
        stage.frozen = True
        marks = {"private": private} if origin.is_private else {}
        stage.meta = {"fourfold": {"refresh": True, **marks}}
        if origin.is_private:
            _keep_private(root, repo, private, origin)
        _put(root, stage, draft)


def _keep_private(root: Path, repo: Any, name: str, origin: Origin) -> None:
    if not is_ignored(root, _LOCAL_CONFIG):
        add_lines(root / ".dvc" / ".gitignore", ["/config.local"])
    (root / _LOCAL_CONFIG).touch()
    (root / _LOCAL_CONFIG).chmod(0o600)
    with repo.config.edit("local") as config:
        config["db" if origin.query else "remote"][name] = {"url": origin.address}


def _put(root: Path, stage: Any, draft: Draft) -> None:
    path, old = Path(stage.outs[0].fs_path), draft.path.parents[1] / "old"
    if draft.version:
        stage.deps[0].meta, stage.deps[0].hash_info = draft.version.meta, draft.version.hash_info
    if os.path.lexists(path):
        shutil.move(path, old)
    try:
        shutil.move(draft.path, path)
        stage.save_outs()
        stage.commit()
        stage.md5 = stage.compute_md5()
        stage.dump()
    except BaseException:
        if os.path.lexists(path):
            shutil.move(path, old.with_name("failed"))
        if os.path.lexists(old):
            shutil.move(old, path)
        raise
    note_agreement(root, stage)


def _marks(stage: Any) -> dict[str, Any]:
    """What `add_snapshot` noted in a pointer. The user's own imports have none, and stay frozen."""
    marks = stage.meta.get("fourfold") if stage.is_import and isinstance(stage.meta, dict) else None
    return marks if isinstance(marks, dict) else {}


def snapshots_at(root: Path, data: Path) -> list[Path]:
    """Those to refresh that hold this path, or lie within it."""
    with opened(root) as repo:
        marked = (stage for stage in repo.index.stages if _marks(stage).get("refresh"))
        paths = [Path(stage.outs[0].fs_path) for stage in marked]
    return sorted(path for path in paths if path.is_relative_to(data) or data.is_relative_to(path))


def _stage_of(repo: Any, path: Path) -> Any:
    return next(out.stage for out in repo.index.outs if Path(out.fs_path) == path)


def origin_of_snapshot(root: Path, path: Path) -> Origin:
    with opened(root) as repo:
        stage = _stage_of(repo, path)
        query = stage.deps[0].sql if stage.is_db_import else None
        address = stage.deps[0].def_path
        if private := _marks(stage).get("private"):
            section = "db" if query else "remote"
            if not (address := repo.config[section].get(private, {}).get("url")):
                what = "a database" if query else stage.deps[0].def_path
                raise FourfoldError(
                    f"{stage.outs[0]} comes from {what}, whose full address and credentials are "
                    "kept out of git. Give this clone its own:\n\n"
                    f"  dvc config --local {section}.{private}.url 'URL'\n\n"
                    f"Or set `refresh: false` in {stage.addressing}, and `dvc pull` the snapshot."
                )
    try:
        if origin := origin_of(address or "", query):
            return origin
        problem = "It is no URL."
    except FourfoldError as error:
        problem = str(error)
    where = f"under '{private}' in {_LOCAL_CONFIG}" if private else f"in {stage.addressing}"
    raise FourfoldError(f"The address {where} can't be used. {problem}")


def is_current(root: Path, path: Path, origin: Origin) -> bool:
    """Only a store can say so without a read. A web server's tags are too often missing."""
    if origin.kind != "store":
        return False
    with opened(root) as repo:
        stage = _stage_of(repo, path)
        now = _ask(origin, lambda: _version(repo, origin)).hash_info
        return now == stage.deps[0].hash_info and not stage.outs[0].changed()


def is_edited(root: Path, path: Path) -> bool:
    with opened(root) as repo:
        out = _stage_of(repo, path).outs[0]
        return out.exists and out.changed_checksum()


def replace_snapshot(root: Path, path: Path, draft: Draft) -> None:
    with opened(root) as repo, lock_repo(repo), repo.scm_context(quiet=True):
        _put(root, _stage_of(repo, path), draft)
