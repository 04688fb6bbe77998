"""One stage's lines in `dvc.lock`, found by their indentation.

The file grows with the project, and parsing all of it takes seconds where there are many pipelines.
"""

import re

LOCK = "dvc.lock"
_HEAD = re.compile(r"schema: '2\.0'\nstages:\n(?=  \S)")


def entry_of(lock: str, stage: str) -> re.Match[str] | None:
    """Its first group leaves out the line of the stage's name."""
    return re.search(rf"^  {re.escape(stage)}:\n((?:(?:    .*)?\n)+)", lock, re.MULTILINE)


def with_entry(lock: str, stage: str, alone: str) -> str | None:
    """`lock` with the entry from `alone`, a lock of that one stage.

    None if either is not laid out as DVC writes plain names, and must be parsed.
    """
    head, new = _HEAD.match(lock), entry_of(alone, stage)
    if not (head and new):
        return None
    if old := entry_of(lock, stage):
        return lock[: old.start()] + new[0] + lock[old.end() :]
    if re.search(rf"^  \W?{re.escape(stage)}\W?:", lock, re.MULTILINE):
        return None
    following = re.compile(r"^\S|\Z", re.MULTILINE).search(lock, head.end())
    return following and lock[: following.start()] + new[0] + lock[following.start() :]
