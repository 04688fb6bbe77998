"""A pipeline's releases on disk.

`releases/NAME/3-DIGEST/` is release 3, which DVC versions and nothing changes. Each switch is a
file of its own in `switches/`, beside it and in git. Writing that one file is the switch.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ..core.disk import read_json, write_json
from ..core.errors import FourfoldError
from ..model.manifest import MANIFEST, Manifest
from .history import Release, Switch, SwitchLog, switches_in_index

FORMAT = 2

# What a release's folder holds.
BUNDLE = "bundle"
PAST_OUTPUTS = "past_outputs.npz"  # only of a refitted model
KNOWN_ROWS = "known_rows.npy"
REFERENCE = "reference.json"

SWITCHES = "switches"
INDEX = "index.json"


@dataclass(frozen=True)
class Releases(SwitchLog):
    root: Path
    name: str

    @classmethod
    def open(cls, root: Path, name: str) -> Releases:
        home = cls([], root, name).home
        files = [*home.glob(INDEX), *home.glob(f"{SWITCHES}/[!.]*.json")]
        return cls([switch for file in files for switch in _read(file)], root, name)

    @property
    def home(self) -> Path:
        return self.root / "releases" / self.name

    def find(self, which: str) -> Release:
        """The release that `released`, a number or a model's id names."""
        name = self.name
        if not self.releases:
            raise FourfoldError(
                f"'{name}' has no release yet. Make one with `fourfold promote {name}`."
            )
        if which == "released":
            if self.current is None:
                raise FourfoldError(
                    f"Every release of '{name}' was rolled back on one branch or another. "
                    f"Release the latest build with `fourfold promote {name} --force`."
                )
            return self.current
        found = {r.model: r for r in self.releases if which in (str(r.number), r.model)}
        if not found:
            raise FourfoldError(
                f"'{name}' has no release '{which}'. Use {name}@released, "
                f"or a number or a model that `fourfold releases {name}` lists."
            )
        if len(found) > 1:
            raise FourfoldError(
                f"Several branches each made a release {which} of '{name}'. Say which model you "
                f"mean: {' or '.join(f'{name}@{model}' for model in found)}. "
                f"`fourfold releases {name}` describes them."
            )
        return found.popitem()[1]

    def bundle(self, release: Release) -> Path:
        """Git doesn't switch what DVC versions, so the folder may be gone or be another's."""
        folder = self.home / release.folder
        parts = (folder / BUNDLE / MANIFEST, folder / KNOWN_ROWS, folder / REFERENCE)
        if all(map(Path.is_file, parts)) and Manifest.open(folder / BUNDLE).id == release.model:
            return folder / BUNDLE
        raise FourfoldError(
            f"Release {release.number} of '{self.name}' (model {release.model}) is not on this "
            "disk. Bring it in with `dvc checkout`, or from the remote with "
            f"`dvc pull releases/{self.name}/{release.folder}.dvc`."
        )

    def check(self, release: Release) -> None:
        """Never switch to a release that couldn't answer."""
        manifest = Manifest.open(self.bundle(release))
        for name in manifest.files:
            manifest.checked(name)

    def switch(self, switch: Switch) -> None:
        index = self.home / INDEX
        # An earlier Fourfold would go on with the index alone. This makes it ask for an upgrade.
        if index.exists() and (stored := read_json(index))["format"] < FORMAT:
            write_json(index, stored | {"format": FORMAT})
        file = self.home / SWITCHES / f"{switch.step:04}-{switch.id}.json"
        write_json(file, {"format": FORMAT, **asdict(switch)})


def _read(file: Path) -> list[Switch]:
    try:
        stored = read_json(file)
        if stored.pop("format") <= FORMAT:
            if file.name == INDEX:
                return switches_in_index(stored)
            return [Switch(**stored | {"release": Release(**stored["release"])})]
    except ValueError, LookupError, TypeError, AttributeError:
        raise FourfoldError(
            f"{file} is damaged, perhaps by a merge. Restore it with `git checkout HEAD -- FILE`."
        ) from None
    raise FourfoldError(f"{file} was written by a newer Fourfold. Upgrade Fourfold.")


def recipe_of(bundle: Path) -> str:
    """A digest of the data and settings, which stays when only a library's version moves."""
    provenance = Manifest.open(bundle).provenance
    made_from = json.dumps([provenance["data_hash"], provenance["params"]], sort_keys=True)
    return hashlib.sha256(made_from.encode()).hexdigest()[:12]


def release_bundle(root: Path, name: str, which: str) -> Path:
    """The bundle of `NAME@released`, `NAME@3` or `NAME@ID`. Its files never change."""
    releases = Releases.open(root, name)
    return releases.bundle(releases.find(which))
