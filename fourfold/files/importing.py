"""Bringing someone's files into a project. The originals are never moved or changed."""

import filecmp
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..core.errors import FourfoldError
from .sources import is_left_out


def files_with_images(table: Path, images: list[Path]) -> dict[Path, Path]:
    """A table and the images that it names, each under its path from the folder that they share."""
    files = [Path(os.path.abspath(path)) for path in (table, *images) if path.is_file()]  # noqa: PTH100
    top = os.path.commonpath([file.parent for file in files])
    return {file.relative_to(top): file for file in files[1:]} | {Path(table.name): table}


def files_of(path: Path) -> dict[Path, Path]:
    """What to copy, by its place in the copy. Hidden files stay behind."""
    if path.is_file():
        return {Path(): path}
    files, seen = {}, set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        real = Path(folder).resolve()
        is_loop = real in seen and Path(folder).parent.resolve().is_relative_to(real)
        seen.add(real)
        subfolders[:] = [] if is_loop else [name for name in subfolders if name[0] != "."]
        for file in [] if is_loop else [Path(folder, name) for name in names if name[0] != "."]:
            if file.is_file() and file.suffix != ".dvc" and not is_left_out(file):
                files[file.relative_to(path)] = file
    return files


def bring_in(
    files: dict[Path, Path], folder: Path, names: list[str], is_fit: Callable[[Path], bool]
) -> Path:
    """Copy files into `folder` under the first name that is free, or holds them and `is_fit`."""
    # DVC reads ${...} in a path as a variable, and git reads some marks as patterns.
    for target in [folder / re.sub(r"[$\\*?\[\]#!]|^[.\s]", "_", name) for name in names]:
        if target.exists() and _holds(target, files) and is_fit(target):
            return target
        if not target.exists() and not Path(f"{target}.dvc").exists():
            _copy(files, target)
            return target
    raise FourfoldError(f"{folder / names[-1]} already holds other data. Choose another name.")


def _holds(target: Path, files: dict[Path, Path]) -> bool:
    present = files_of(target)
    return present.keys() == files.keys() and all(
        filecmp.cmp(present[place], file, shallow=False) for place, file in files.items()
    )


def _copy(files: dict[Path, Path], target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        draft = Path(folder, "copy")
        for place, file in files.items():
            (draft / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, draft / place)
        draft.rename(target)
