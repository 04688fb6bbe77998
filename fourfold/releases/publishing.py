"""Making a release so that a kill or a full disk, at any moment, changes nothing."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..core.disk import digest, read_json, write_json
from ..core.errors import FourfoldError
from ..core.paths import PipelinePaths
from .history import Release
from .ignoring import ignore
from .store import SWITCHES, Releases


def next_number(paths: PipelinePaths) -> int:
    """Above every number in use, even by a release that only another git commit lists."""
    releases = Releases.open(paths.root, paths.name)
    discard_unfinished(paths)
    starts = (path.stem.partition("-")[0] for path in releases.home.glob("*"))
    on_disk = [int(start) for start in starts if start.isdecimal()]
    return 1 + max([0, *on_disk, *(release.number for release in releases.releases)])


def publish(
    paths: PipelinePaths,
    release: Release,
    reason: str,
    *,
    forced: bool = False,
    fill: Callable[[Path], None],
    track: Callable[[Path], None],
) -> None:
    """`fill` writes the release's files and `track` versions them. Only then comes the switch."""
    releases = Releases.open(paths.root, paths.name)
    draft = releases.home / ".partial-release"
    try:
        # Without this DVC adds a line for each release, on which two branches would conflict.
        ignore(releases.home.parent, "/*/[0-9]*", "!/*/*.dvc", ".partial-*")
        # The folder outlasts a checkout of a commit that lacks those rules.
        ignore(draft, "*")
        fill(draft)
        for path in draft.rglob("*"):
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        release = replace(release, folder=f"{release.number}-{digest(draft)[:12]}")
        write_json(_intent(paths), release.folder)
        track(draft.rename(releases.home / release.folder))
        releases.switch(releases.promotion(release, reason, forced=forced))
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
    releases = Releases.open(paths.root, paths.name)
    for draft in [*releases.home.glob(".partial-*"), *releases.home.glob(f"{SWITCHES}/.partial-*")]:
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
    if not _intent(paths).exists():
        return
    folder = releases.home / str(read_json(_intent(paths)))
    if all(switch.release.folder != folder.name for switch in releases.switches):
        shutil.rmtree(folder, ignore_errors=True)
        folder.with_suffix(".dvc").unlink(missing_ok=True)
    _intent(paths).unlink()
