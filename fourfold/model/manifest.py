"""`bundle.json`: what a bundle holds, in which format, and where it came from."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.disk import read_json, write_json
from ..core.errors import FourfoldError

FORMAT_VERSION = 3

MANIFEST = "bundle.json"
ONNX = "model.onnx"
KERAS = "model.keras"
ENCODER = "encoder.json"
DECISION = "decision.json"
METRICS = "metrics.json"
CARD = "model_card.md"


@dataclass(frozen=True)
class Manifest:
    folder: Path
    name: str
    files: dict[str, str]  # the SHA-256 of each
    provenance: dict[str, Any]
    version: int

    @property
    def id(self) -> str:
        """Names the model by content: bundles with one id give the same answers."""
        parts = json.dumps([self.files.get(name) for name in (ONNX, ENCODER, DECISION)])
        return hashlib.sha256(parts.encode()).hexdigest()[:12]

    @property
    def is_forecast(self) -> bool:
        return "forecast" in self.provenance.get("params", {})

    @classmethod
    def write(cls, folder: Path, name: str, provenance: dict[str, Any]) -> None:
        """Record the files that are now in `folder`."""
        paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
        files = {key: _digest(paths[key]) for key in sorted(paths) if paths[key].is_file()}
        write_json(
            folder / MANIFEST,
            {
                "format_version": FORMAT_VERSION,
                "name": name,
                "files": files,
                "provenance": provenance,
            },
        )

    @classmethod
    def open(cls, folder: Path) -> Manifest:
        if not (folder / MANIFEST).is_file():
            problem = f"has no {MANIFEST}" if folder.is_dir() else "is not a folder"
            raise FourfoldError(
                f"{folder} {problem}, so it is not a bundle. Give a folder such as "
                "artifacts/NAME/bundle, which `dvc repro` builds and `dvc pull` fetches."
            )
        try:
            stored = read_json(folder / MANIFEST)
            version = int(stored["format_version"])
            if version <= FORMAT_VERSION:
                fields = str(stored["name"]), dict(stored["files"]), dict(stored["provenance"])
                return cls(folder, *fields, version)
        except OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError:
            raise damaged(folder, f"{MANIFEST} can't be read") from None
        raise FourfoldError(
            f"The bundle at {folder} has format version {version}, and this Fourfold reads up to "
            f"version {FORMAT_VERSION}. Upgrade Fourfold to use it."
        )

    def checked(self, name: str) -> Path:
        """The path of one of the bundle's files, once it is known to be the one exported."""
        path = self.folder / name
        if path.is_file() and _digest(path) == self.files.get(name):
            return path
        self.check_unchanged()
        problem = "is not the file that was exported" if path.is_file() else "is missing"
        raise damaged(self.folder, f"{name} {problem}")

    def check_unchanged(self) -> None:
        """Training again replaces the folder under a model that is loaded."""
        if Manifest.open(self.folder) != self:
            raise FourfoldError(f"{self.folder} holds another model by now. Load it again.")


def damaged(folder: Path, problem: str) -> FourfoldError:
    return FourfoldError(
        f"The bundle at {folder} is damaged: {problem}. Copy the whole folder again, or restore "
        "it in its project with `dvc checkout --force`."
    )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
