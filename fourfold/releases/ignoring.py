"""Telling git what to leave out."""

from pathlib import Path

from ..core.disk import replacing


def ignore(folder: Path, *patterns: str) -> None:
    """End the folder's `.gitignore` with these patterns, unless it has them in this order."""
    file, block = folder / ".gitignore", "\n".join([*patterns, ""]).encode()
    earlier = (
        b"".join(line + b"\n" for line in file.read_bytes().splitlines()) if file.exists() else b""
    )
    if b"\n" + block not in b"\n" + earlier:
        with replacing(file) as draft:
            draft.write_bytes(earlier + block)
