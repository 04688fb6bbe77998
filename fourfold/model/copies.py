"""Copies of a bundle: in a folder of the user's choice, and in a pickle."""

import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from ..core.errors import FourfoldError
from .manifest import MANIFEST, Manifest

_PREFIX = "fourfold-temporary-"
_SETTLED_SECONDS = 60  # by when a new folder has its lock


class TemporaryFolder:
    """It lasts as long as this object does."""

    def __init__(self) -> None:
        _remove_orphans()
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid(), _lock(self.path))


def _lock(folder: Path) -> int | None:
    """None if another process has it, or this system has no such locks."""
    with suppress(ImportError, OSError), ExitStack() as failing:
        import fcntl

        failing.callback(os.close, handle := os.open(folder, os.O_RDONLY | os.O_NOFOLLOW))
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        failing.pop_all()
        return handle
    return None


def _remove(folder: Path, maker: int, lock: int | None) -> None:
    if os.getpid() == maker:  # and not a fork, whose parent still needs it
        shutil.rmtree(folder, ignore_errors=True)
    if lock is not None:
        os.close(lock)


@cache
def _remove_orphans() -> None:
    """A notebook's kernel is often killed, and would leave a copy of the data each time."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}{'?' * 8}"):
        with suppress(OSError):
            is_settled = time.time() - folder.lstat().st_mtime > _SETTLED_SECONDS
            if is_settled and (lock := _lock(folder)) is not None:
                _remove(folder, os.getpid(), lock)


def _names_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def contents(manifest: Manifest) -> Iterable[tuple[str, bytes]]:
    """The files as they were exported. A server's copy may do without some, such as Keras's."""
    manifest.check_unchanged()
    yield MANIFEST, (manifest.folder / MANIFEST).read_bytes()
    for name in sorted(_names_in(manifest.folder) & manifest.files.keys()):
        yield name, manifest.checked(name).read_bytes()


def unpack(files: Iterable[tuple[str, bytes]], folder: Path) -> None:
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def save_copy(manifest: Manifest, folder: Path) -> None:
    """An earlier bundle there is replaced, but nothing else is."""
    folder = folder.resolve()
    if folder.exists() and not _is_replaceable(folder):
        raise FourfoldError(
            f"{folder} already holds something other than a bundle. Name a new folder."
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        unpack(contents(manifest), draft := Path(scratch, "new"))
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        draft.rename(folder)


def _is_replaceable(folder: Path) -> bool:
    if not folder.is_dir() or Path.cwd().is_relative_to(folder):
        return False
    if not (folder / MANIFEST).is_file():
        return not any(folder.iterdir())
    return _names_in(folder) <= {MANIFEST, *Manifest.open(folder).files}
