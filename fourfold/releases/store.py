"""A pipeline's releases on disk.

`releases/NAME/3/` is release 3, which DVC versions and nothing changes. `index.json`, beside it
and in git, lists the releases and every switch. Replacing that one file is the switch.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from ..bundle.manifest import Manifest
from ..errors import FourfoldError
from ..files import read_json, write_json

FORMAT = 1

# What a release's folder holds.
BUNDLE = "bundle"
KNOWN_ROWS = "known_rows.npy"
REFERENCE = "reference.json"


@dataclass(frozen=True)
class Release:
    number: int
    model: str  # a digest of what decides the predictions
    recipe: str
    metric: str
    scores: dict[str, float]  # on its own test rows
    origin: dict[str, Any]


@dataclass(frozen=True)
class Switch:
    action: Literal["release", "rollback"]
    number: int  # the release that answers from then on
    reason: str
    forced: bool = False
    build: str | None = None  # at a rollback, the recipe of the latest build
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


@dataclass(frozen=True)
class Releases:
    root: Path
    name: str
    releases: list[Release]
    switches: list[Switch]

    @classmethod
    def open(cls, root: Path, name: str) -> "Releases":
        empty = cls(root, name, [], [])
        try:
            index = read_json(empty.index)
            if index["format"] <= FORMAT:
                releases = [Release(**entry) for entry in index["releases"]]
                return cls(root, name, releases, [Switch(**entry) for entry in index["switches"]])
        except FileNotFoundError:
            return empty
        except (ValueError, KeyError, TypeError):
            raise FourfoldError(
                f"releases/{name}/index.json is damaged, perhaps by a merge. "
                "Restore it with `git checkout`."
            ) from None
        raise FourfoldError(
            f"releases/{name}/index.json was written by a newer Fourfold. Upgrade Fourfold."
        )

    @property
    def home(self) -> Path:
        return self.root / "releases" / self.name

    @property
    def index(self) -> Path:
        return self.home / "index.json"

    @property
    def line(self) -> list[int]:
        """The releases that rollbacks would go back through. The last is the released one."""
        line: list[int] = []
        for switch in self.switches:
            line = [*line, switch.number] if switch.action == "release" else line[:-1]
        return line

    @property
    def released(self) -> int | None:
        return self.switches[-1].number if self.switches else None

    @property
    def withdrawn(self) -> set[str | None]:
        """Recipes whose release would undo a rollback, though nothing has changed since."""
        rolled_back = {each.recipe for each in self.releases if each.number not in self.line}
        return rolled_back | {switch.build for switch in self.switches}

    def state(self, number: int) -> str:
        if number == self.released:
            return "released"
        return "replaced" if number in self.line else "rolled back"

    def folder(self, number: int) -> Path:
        return self.home / str(number)

    def find(self, which: str) -> int:
        """The number of `released`, or of a release named by its number."""
        if self.released is None:
            raise FourfoldError(
                f"'{self.name}' has no release yet. Make one with `fourfold promote {self.name}`."
            )
        numbers = {"released": self.released} | {str(r.number): r.number for r in self.releases}
        if which not in numbers:
            raise FourfoldError(
                f"'{self.name}' has no release '{which}'. Use {self.name}@released, "
                f"or a number that `fourfold releases {self.name}` lists."
            )
        return numbers[which]

    def bundle(self, number: int) -> Path:
        bundle = self.folder(number) / BUNDLE
        if not bundle.is_dir():
            raise FourfoldError(
                f"Release {number} of '{self.name}' is not on this disk. "
                f"Fetch it with `dvc pull releases/{self.name}/{number}.dvc`."
            )
        return bundle

    def check(self, number: int) -> None:
        """Never switch to a release that couldn't answer."""
        manifest = Manifest.open(self.bundle(number))
        for name in manifest.files:
            manifest.checked(name)

    def switch(self, switch: Switch, new: Release | None = None) -> None:
        index = {
            "format": FORMAT,
            "releases": [asdict(entry) for entry in [*self.releases, *([new] if new else [])]],
            "switches": [asdict(entry) for entry in [*self.switches, switch]],
        }
        write_json(self.index, index)


def recipe_of(bundle: Path) -> str:
    """A digest of the data and settings, which stays when only a library's version moves."""
    provenance = Manifest.open(bundle).provenance
    made_from = json.dumps([provenance["data_hash"], provenance["params"]], sort_keys=True)
    return hashlib.sha256(made_from.encode()).hexdigest()[:12]


def release_bundle(root: Path, name: str, which: str) -> Path:
    """The bundle of `NAME@released` or `NAME@3`. Its files never change."""
    releases = Releases.open(root, name)
    return releases.bundle(releases.find(which))
