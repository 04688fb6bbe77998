"""Keeping the originals of someone's data out of git, where DVC has only a copy of them."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.disk import add_lines
from fourfold.core.errors import listing

from .git import committed_files, git, is_ignored, new_files, unstage, work_tree


def keep_out_of_git(root: Path, originals: Iterable[Path]) -> None:
    """Ignore the files that git would take, by whole folders where those can hold only data."""
    top = work_tree(root)
    files = [path for path in map(Path.resolve, originals) if top and top in path.parents]
    if not top or not files:
        return
    shared = Path(os.path.commonpath([file.parent for file in files]))
    exposed = new_files(root, shared).intersection(files)

    @cache
    def is_only_data(folder: Path) -> bool:
        # DVC doesn't look for its pointers in a folder that git ignores.
        is_in_use = root.resolve().is_relative_to(folder) or any(folder.rglob("*.dvc"))
        return len(files) > 1 and not is_in_use and not committed_files(root, folder)

    alike = Counter((file.parent, file.suffix) for file in exposed)

    def rule(file: Path) -> tuple[Path, str]:
        folders = [folder for folder in reversed(file.parents) if folder.is_relative_to(shared)]
        if folder := next(filter(is_only_data, folders), None):
            return folder.parent, f"/{_literal(folder.name)}/"
        if file.suffix and alike[file.parent, file.suffix] > 1:
            return file.parent, f"/*{_literal(file.suffix)}"
        return file.parent, f"/{_literal(file.name)}"

    rules = sorted(set(map(rule, exposed)))
    for folder in {folder for folder, _ in rules}:
        patterns = [pattern for home, pattern in rules if home == folder]
        add_lines(ignore_file := folder / ".gitignore", patterns)
        words = ("ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore")
        ignored = {folder / name for name in git(folder, *words).split("\0")}
        unstage(root, ignored & new_files(root, shared))
        say(f"{os.path.relpath(ignore_file, root)} now keeps {listing(patterns)} out of git.")


def keep_link_out_of_git(root: Path, data: Path) -> None:
    """DVC can't version data behind a link to a folder, and `dvc exp run` would commit it."""
    inside = [each for each in (*reversed(data.parents), data) if root in each.parents]
    link = next((each for each in inside if each.is_symlink() and each.is_dir()), None)
    is_ours = link and ".." not in link.parts and (root / ".dvc").is_dir()
    if link and is_ours and not is_ignored(link.parent, link.name):
        add_lines(link.parent / ".gitignore", [f"/{_literal(link.name)}"])


def _literal(name: str) -> str:
    return re.sub(r"([\\*?\[\]]| $)", r"\\\1", name)
