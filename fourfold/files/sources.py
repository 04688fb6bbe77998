"""The user's files, wherever they lie: alone, compressed, in a folder or in a zip archive."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..core.errors import FourfoldError, listing
from . import limits

_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
OTHER_ARCHIVES = {".tar", ".tgz", ".7z", ".rar", ".zst"}
IMAGE_SUFFIXES = frozenset().union(
    (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif"),
    (".heic", ".heif", ".jp2", ".ppm", ".pgm", ".pbm", ".pnm", ".ico", ".psd", ".tga"),
)
_LITTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "_success", "icon\r"}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_TELLING_BYTES = 1 << 17
_left_out: set[str] = set()  # not a context variable, since threads read images

Steps = tuple[str, ...]

TRAIN, VALIDATION, TEST = range(3)
PARTS: dict[str, int] = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev", "eval"), VALIDATION),
    **dict.fromkeys(("test", "testing", "holdout"), TEST),
}


@dataclass(frozen=True)
class Source:
    """One file. `name` is its path below the folder or archive that the user named."""

    name: str
    path: Path
    archive: zipfile.ZipFile | None = None
    member: str = ""

    @property
    def packing(self) -> str:
        suffix = os.path.splitext(self.name)[1].lower()  # noqa: PTH122 (many times as fast)
        return suffix if suffix in _UNPACKERS else ""

    @property
    def suffix(self) -> str:
        """The extension that names the format, as `.csv` does in `A.CSV.gz`."""
        return PurePosixPath(self.name.lower().removesuffix(self.packing)).suffix

    @property
    def folders(self) -> list[str]:
        return self.name.split("/")[:-1]

    @property
    def size(self) -> int:
        if self.archive:
            return self.archive.getinfo(self.member).file_size
        return self.path.stat().st_size

    @contextmanager
    def open_both(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The file's content, and its bytes as stored, whose position shows the progress."""
        try:
            with ExitStack() as stack:
                stored = stack.enter_context(self._open_stored())
                unpack = _UNPACKERS.get(self.packing)
                yield (stack.enter_context(unpack(stored)) if unpack else stored), stored
        except _DAMAGE as error:
            reason = getattr(error, "strerror", None) or error
            raise FourfoldError(f"{self.name} can't be read: {reason}.") from None

    def _open_stored(self) -> IO[bytes]:
        if is_left_out(self.path):
            raise OSError("DVC ignores it")
        try:
            return self.archive.open(self.member) if self.archive else self.path.open("rb")
        except RuntimeError as error:  # a password, or a method that zipfile lacks
            raise OSError(f"{error}. Unpack the archive first") from None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.open_both() as (content, _):
            yield content

    def read(self, limit: int = limits.WHOLE_FILE_BYTES) -> bytes:
        fix = "Split it, or save a table as CSV or Parquet."
        with self.open() as content:
            limits.check(self.size, limit, self.name, "bytes", fix)
            whole = io.BytesIO()
            while block := content.read(1 << 20):
                whole.write(block)
                limits.check(whole.tell(), limit, self.name, "bytes", fix)
        return whole.getvalue()

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A plain file with this content, for a library that takes only paths."""
        if not self.archive and not self.packing:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "unpacked")
            with self.open() as content, copy.open("wb") as file:
                shutil.copyfileobj(content, file)
            yield copy

    def telling_bytes(self) -> bytes:
        """The first stretch that isn't plain ASCII, which reads alike in every character set."""
        with self.open() as content:
            while (block := content.read(_TELLING_BYTES)) and block.isascii():
                check_size(content.tell(), self)
            return block + content.readline(_TELLING_BYTES)


def check_size(size: int, source: Source) -> None:
    limits.check(size, limits.TABLE_BYTES, source.name, "bytes", "Split it, or take a sample.")


def encoding_of(sample: bytes, trained_on: str | None = None) -> str | None:
    """The character set of some text, or None if it is no text.

    A few words can't tell one legacy character set from another, so at prediction the choice is
    between Unicode and the one that the training file had.
    """
    if sample.isascii():
        return "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, prefer_superset=True, compat_names=False)
    are_legacy = [name and not name.startswith("utf") for name in (found["encoding"], trained_on)]
    return trained_on if all(are_legacy) else found["encoding"]


def is_container(path: Path) -> bool:
    """Whether it holds other files: a folder or a zip archive."""
    return path.is_dir() or path.suffix.lower() == ".zip"


def is_lone_file(path: Path) -> bool:
    return path.is_file() and not is_container(path)


def list_sources(path: Path) -> list[Source]:
    """Every file at `path`, in order of name, without what systems and editors leave behind."""
    if not path.exists():
        raise FourfoldError(f"There is no file or folder at '{path}'.")
    if path.is_dir():
        found = list(_walk(path, "", {path.resolve()}))
    elif path.suffix.lower() == ".zip":
        found = _members(path)
    else:
        found = [Source(_readable(path.name), path)]
        if found[0].suffix in OTHER_ARCHIVES:
            raise FourfoldError(f"{path.name} is an archive that Fourfold can't open. Unpack it.")
    return sorted(found, key=lambda source: source.name)


@contextmanager
def leaving_out(paths: Iterable[Path]) -> Iterator[None]:
    """Meanwhile, these files and folders are neither listed nor opened."""
    added = set(map(os.path.abspath, paths)) - _left_out
    _left_out.update(added)
    try:
        yield
    finally:
        _left_out.difference_update(added)


def is_left_out(path: Path) -> bool:
    if not _left_out:
        return False
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (links must stay as they are)
    return not _left_out.isdisjoint(map(str, (whole, *whole.parents)))


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER or name.endswith(".dvc")


def _readable(name: str) -> str:
    """The same name on every system and under every locale."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def _walk(folder: Path, prefix: str, above: set[Path]) -> Iterator[Source]:
    try:
        entries = [entry for entry in os.scandir(folder) if not is_litter(entry.name)]
    except OSError as error:
        raise FourfoldError(f"The folder '{folder}' can't be read: {error.strerror}.") from None
    for entry in entries:
        name, path = prefix + _readable(entry.name), folder / entry.name
        if is_left_out(path):
            continue
        if not entry.is_dir():
            if entry.is_file() or entry.is_symlink():
                yield Source(name, path)
        elif (real := path.resolve()) not in above:  # a link may lead back up
            yield from _walk(path, name + "/", above | {real})


def _members(path: Path) -> list[Source]:
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise FourfoldError(f"{path.name} is damaged: {error}. Copy it again.") from None
    names = {member: member.replace("\\", "/") for member in archive.namelist()}
    return [
        Source(unicodedata.normalize("NFC", name), path, archive, member)
        for member, name in names.items()
        if not name.endswith("/") and not any(map(is_litter, name.split("/")))
    ]


def part_named(name: str) -> int:
    """The part of the split in a name such as `train`, `seg_test` or `Training Set`, or -1."""
    parts = {PARTS[word] for word in re.findall("[a-z]+", name.lower()) if word in PARTS}
    return parts.pop() if len(parts) == 1 else -1


def folder_labels(sources: list[Source]) -> tuple[list[str | None], list[int]]:
    """Each file's class and its part of the split (-1 if none), from the folders that hold it."""
    folders = [tuple(source.folders) for source in sources]
    paths = _unwrapped({folder: folder for folder in folders})
    tops = {path[0] for path in paths.values() if path}
    if (
        len(tops) > 1
        and all(top.lower() in PARTS for top in tops)
        and max(map(len, paths.values())) < 2
    ):
        raise FourfoldError(
            f"The folders {listing(sorted(tops))} hold no subfolder for each class. Sort the "
            "files into some, or list their labels in a table."
        )
    parts = dict.fromkeys(paths, -1)
    # A class may be called "train" too, but then it has no classes inside.
    if any(path[1:] and part_named(path[0]) == TRAIN for path in paths.values()):
        within = {}
        for top in tops:
            if (part := part_named(top)) >= 0:
                inside = {key: path[1:] for key, path in paths.items() if path[:1] == (top,)}
                within |= _unwrapped(inside)
                parts |= dict.fromkeys(inside, part)
        paths = {key: within.get(key, ()) for key in paths}
    return [next(iter(paths[f]), None) for f in folders], [parts[f] for f in folders]


def _unwrapped(paths: dict[Steps, Steps]) -> dict[Steps, Steps]:
    """Archives often wrap everything in one more folder."""
    while len({p[0] for p in paths.values() if p}) == 1 and any(p[1:] for p in paths.values()):
        paths = {key: path[1:] for key, path in paths.items()}
    return paths
