"""Reading only the files that DVC hashes. A change to any other would rerun nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.disk import read_json
from fourfold.core.errors import SettingError, listing
from fourfold.core.paths import PipelinePaths
from fourfold.files.sources import is_litter, leaving_out


@contextmanager
def as_dvc_sees(root: Path, data: Path, *, will_be_copied: bool = False) -> Iterator[None]:
    """Leave out what `.dvcignore` lists, and refuse linked folders, which a copy would resolve."""
    ignored = _ignored(root, data)
    if links := [] if will_be_copied else linked_folders(root, data):
        raise SettingError("data.path", _problem_with(root, links))
    if named := [os.path.relpath(path, data) for path in ignored if not is_litter(path.name)]:
        say(f"Leaving out what DVC ignores: {listing(sorted(named), 3)}.")
    # A table can name an image behind a hidden link too.
    with leaving_out([*ignored, *(link for link in _links(data) if is_litter(link.name))]):
        yield


def linked_folders(root: Path, data: Path) -> list[Path]:
    """Links to folders that would be read, but that DVC doesn't follow."""
    links = [link for link in _links(data) if not any(map(is_litter, link.relative_to(data).parts))]
    ignored = set(_ignored(root, data)) if links else set()
    return sorted(link for link in links if ignored.isdisjoint((link, *link.parents)))


def mention_new_links(root: Path) -> None:
    """A link that was made since the last build changes no hash, so no other stage would run."""
    every = PipelinePaths(Path(), "*").config("ingest")
    for config in sorted(root.glob(every.as_posix())):
        with suppress(OSError, ValueError):
            if links := linked_folders(root, root / read_json(config)["data"]["path"]):
                say(f"The data of {config.parents[1].name} {_problem_with(root, links)}")


def _problem_with(root: Path, links: list[Path]) -> str:
    return (
        f"holds links to folders, which DVC can neither version nor see change: "
        f"{listing((os.path.relpath(link, root) for link in links), 3)}. Put a copy in each "
        "link's place, or list the link in .dvcignore to leave it out."
    )


def _links(folder: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:  # the readers explain a bad folder
        for entry in [entry for entry in entries if entry.is_dir()]:
            path = folder / entry.name
            yield from [path] if entry.is_symlink() else _links(path)


def _ignored(root: Path, data: Path) -> list[Path]:
    if not data.is_dir():
        return []
    from .versioning import ignored_within

    return ignored_within(root, data)
