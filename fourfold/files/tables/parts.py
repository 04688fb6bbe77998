"""A table that Spark, Hive or Delta Lake wrote as a folder of parts."""

import glob
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ...core.errors import FourfoldError, listing
from ..sources import Source
from .parquet import OFFLINE

_LOG = "_delta_log"
_BOOKKEEPING = {_LOG, "_temporary", "_change_data", "_spark_metadata", "_symlink_format_manifest"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_LOG_FILE = re.compile(r"([0-9]{20})\.(json|checkpoint(?:\.[0-9]+\.[0-9]+)?\.parquet)")
_EXPORT = "Export the table as plain Parquet."


def partition_of(source: Source) -> dict[str, str | None]:
    """The columns that are kept in its folders' names, as in year=2024."""
    pairs = (folder.partition("=") for folder in source.folders)
    return {
        unquote(name): None if value == _NO_VALUE else unquote(value)
        for name, mark, value in pairs
        if name and mark
    }


def current_parts(sources: list[Source]) -> list[Source]:
    """Without the writer's own files, unfinished parts, and parts that a Delta log has removed."""
    logs: dict[str, list[Source]] = {}
    for source in sources:
        if source.folders[-1:] == [_LOG]:
            logs.setdefault(source.name.rpartition(_LOG + "/")[0], []).append(source)
    parts = [source for source in sources if _BOOKKEEPING.isdisjoint(source.folders)]
    for top, log in logs.items():
        live = {top + path for path in _live_paths(log, top + _LOG)}
        if lost := live - {part.name for part in parts}:
            raise FourfoldError(
                f"{top}{_LOG} lists files that aren't there: {listing(sorted(lost), 3)}. "
                "Copy the whole table again."
            )
        parts = [part for part in parts if part.name in live or not part.name.startswith(top)]
    return parts


def _live_paths(log: list[Source], name: str) -> set[str]:
    files: dict[str, Any] = {}
    settings: dict[str, str] = {}
    try:
        for actions in _commits(log, name):
            for removed in filter(None, (action.get("remove") for action in actions)):
                files.pop(unquote(removed["path"]), None)
            for added in filter(None, (action.get("add") for action in actions)):
                files[unquote(added["path"])] = added.get("deletionVector")
            for described in filter(None, (action.get("metaData") for action in actions)):
                settings = dict(described.get("configuration") or {})
            if any(action.get("sidecar") for action in actions):
                raise FourfoldError(f"{name} keeps its list of files elsewhere. {_EXPORT}")
    except FourfoldError:
        raise
    except ValueError, KeyError, TypeError, AttributeError:
        raise FourfoldError(f"{name} is damaged. Copy the whole table again.") from None
    if any(files.values()):
        raise FourfoldError(f"{name} marks rows as deleted, which its files still hold. {_EXPORT}")
    if settings.get("delta.columnMapping.mode", "none") != "none":
        raise FourfoldError(f"{name} names the columns otherwise than its files do. {_EXPORT}")
    return set(files)


def _commits(log: list[Source], name: str) -> Iterator[list[dict[str, Any]]]:
    """The last checkpoint, which sums up all before it, and each commit since."""
    named = [(_LOG_FILE.fullmatch(source.name.rpartition("/")[2]), source) for source in log]
    files = [(int(match[1]), match[2] == "json", source) for match, source in named if match]
    start = max((version for version, is_commit, _ in files if not is_commit), default=-1)
    later = [version for version, is_commit, _ in files if is_commit and version > start]
    if not files or later != list(range(start + 1, start + 1 + len(later))):
        raise FourfoldError(f"{name} lacks some of the table's history. {_EXPORT}")
    for version, is_commit, source in files:
        if is_commit and version > start:
            yield [json.loads(line) for line in source.read().splitlines() if line.strip()]
        elif not is_commit and version == start:
            yield _checkpoint(source)


def _checkpoint(source: Source) -> list[dict[str, Any]]:
    import duckdb

    try:
        with source.on_disk() as path, duckdb.connect(config=dict(OFFLINE)) as database:
            rows = database.read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)
            return [dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()]
    except duckdb.Error as error:
        raise ValueError(error) from None
