"""Making a release so that a kill or a full disk, at any moment, changes nothing."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from ..errors import FourfoldError
from ..files import read_json, write_json
from ..paths import PipelinePaths
from .store import Release, Releases, Switch


def next_number(paths: PipelinePaths) -> int:
    """Above every number in use, even by a release that only another git commit lists."""
    releases = Releases.open(paths.root, paths.name)
    discard_unfinished(paths)
    on_disk = [int(path.stem) for path in releases.home.glob("*") if path.stem.isdecimal()]
    return 1 + max([0, *on_disk, *(release.number for release in releases.releases)])


def publish(
    paths: PipelinePaths,
    release: Release,
    switch: Switch,
    *,
    fill: Callable[[Path], None],
    track: Callable[[Path], None],
) -> None:
    """`fill` writes the release's files and `track` versions them. Only then comes the switch."""
    releases = Releases.open(paths.root, paths.name)
    folder = releases.folder(release.number)
    try:
        write_json(_intent(paths), release.number)
        folder.mkdir(parents=True)
        fill(folder)
        for path in folder.rglob("*"):
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        track(folder)
        releases.switch(switch, release)
    except OSError as error:
        raise FourfoldError(
            f"Can't write release {release.number} of '{paths.name}': {error.strerror or error}. "
            "The released model is unchanged. Make room on the disk and try again."
        ) from None
    finally:
        discard_unfinished(paths)


def _intent(paths: PipelinePaths) -> Path:
    """Names the release being made, so that only what a stopped run left is ever deleted."""
    return paths.scratch / "releasing.json"


def discard_unfinished(paths: PipelinePaths) -> None:
    if not _intent(paths).exists():
        return
    releases, number = Releases.open(paths.root, paths.name), read_json(_intent(paths))
    if all(release.number != number for release in releases.releases):
        shutil.rmtree(releases.folder(number), ignore_errors=True)
        releases.folder(number).with_suffix(".dvc").unlink(missing_ok=True)
    for draft in releases.home.glob(".partial-*"):
        draft.unlink()
    _intent(paths).unlink()
