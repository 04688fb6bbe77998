"""Writing files whole or not at all, with the same bytes on every run."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path beside `path`, which takes its place only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def add_lines(path: Path, lines: list[str]) -> None:
    """Append the lines that a file lacks, and leave its own bytes as they are."""
    content = path.read_bytes() if path.exists() else b""
    new = [line for line in map(os.fsencode, lines) if line not in content.splitlines()]
    if new:
        end = b"\n" if content and not content.endswith(b"\n") else b""
        with replacing(path) as draft:
            draft.write_bytes(content + end + b"\n".join(new) + b"\n")


def write_json(path: Path, value: Any, *, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(*paths: Path) -> str:
    """A hash of the contents of files and folders, wherever they lie."""
    whole = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file():
                whole.update(file.relative_to(path).as_posix().encode())
                with file.open("rb") as content:
                    whole.update(hashlib.file_digest(content, "sha256").digest())
    return whole.hexdigest()


def for_each_target(by_name: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """How a JSON file holds the targets' entries: one as it is, and several by name."""
    [first, *others] = by_name.values()
    return {"targets": by_name} if others else first


def of_each_target(stored: dict[str, Any]) -> list[dict[str, Any]]:
    return list(stored["targets"].values()) if "targets" in stored else [stored]
