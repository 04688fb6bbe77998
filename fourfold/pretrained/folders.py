"""Where encoders lie, in a bundle and among a pipeline's outputs alike."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .embedder import About, Embedder

Embedders = dict[str, Embedder]  # by the type of column that each reads
Locate = Callable[[str], Path]  # from a path within the bundle
PRETRAINED = "pretrained"


def described(embedders: Embedders) -> list[dict[str, Any]]:
    return [vars(each.about) for each in embedders.values()]


def opened(descriptions: list[dict[str, Any]], locate: Locate) -> Embedders:
    """No file is read until it is needed."""

    def embedder(about: About) -> Embedder:
        return Embedder(
            about, lambda name: locate(f"{PRETRAINED}/{about.kind}/{name}").read_bytes()
        )

    return {each["kind"]: embedder(About(**each)) for each in descriptions}


def save_embedders(embedders: Embedders, parent: Path) -> None:
    for kind, embedder in embedders.items():
        (folder := parent / PRETRAINED / kind).mkdir(parents=True, exist_ok=True)
        for name in embedder.about.files:
            (folder / name).write_bytes(embedder.read(name))
