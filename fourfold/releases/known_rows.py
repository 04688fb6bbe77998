"""What a release remembers of its data: a hash and the target of each row, and no inputs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.hashing import digest
from ..data.dataset import Dataset
from ..data.splitting import Split
from ..targets.target import Target


@dataclass(frozen=True)
class KnownRows:
    rows: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, split: Split, *, is_refitted: bool = False) -> KnownRows:
        """Validation rows count as trained on: they chose the epoch and the threshold."""
        marks = [(_field(place), "<f8") for place in range(len(dataset.targets))]
        rows = np.zeros(
            len(dataset), [("inputs", "<u8"), ("source", "<u8"), *marks, ("trained", "?")]
        )
        rows["inputs"] = dataset.row_hashes
        for place, target in enumerate(dataset.targets):
            rows[_field(place)] = target.marks(dataset.truths[place], target)
        rows["trained"][split.train] = rows["trained"][split.validation] = True
        rows["trained"][split.test] = is_refitted
        if any(feature.names_files for feature in dataset.features):
            rows["source"] = [digest(str(source)) for source in dataset.places.brief()]
        return cls(rows)

    @classmethod
    def load(cls, path: Path) -> KnownRows:
        return cls(np.load(path))

    def save(self, path: Path) -> None:
        np.save(path, self.rows)

    def trained_on(self, hashes: np.ndarray, key: str = "inputs") -> np.ndarray:
        return np.isin(hashes, self.rows[key][self.rows["trained"]])

    def had(self, hashes: np.ndarray) -> np.ndarray:
        return np.isin(hashes, self.rows["inputs"])

    def relabelled(
        self, hashes: np.ndarray, marks: np.ndarray, place: int, target: Target
    ) -> np.ndarray:
        """For each of these inputs that had this target then, whether that value is gone now."""
        then = pd.DataFrame(
            {"inputs": self.rows["inputs"], "target": self.rows[_field(place)]}
        ).dropna()
        now = pd.DataFrame({"inputs": hashes, "target": marks})
        tolerance = target.tolerance(self.rows[_field(place)])
        matched = pd.merge_asof(
            now.loc[np.isin(hashes, then["inputs"])].sort_values("target"),
            then.assign(kept=1.0).sort_values("target"),
            on="target",
            by="inputs",
            direction="nearest",
            tolerance=tolerance,  # pyright: ignore[reportArgumentType]
        )
        return np.asarray(matched.groupby("inputs")["kept"].count() == 0)


@dataclass(frozen=True)
class PastOutputs:
    """What a model said of its test rows before it was refitted on them.

    Until new rows arrive, nothing else can compare it with another model.
    """

    hashes: np.ndarray
    outputs: np.ndarray  # every target's, side by side

    @classmethod
    def load(cls, path: Path) -> PastOutputs | None:
        return cls(**np.load(path)) if path.exists() else None

    def save(self, path: Path) -> None:
        np.savez(path, allow_pickle=False, hashes=self.hashes, outputs=self.outputs.astype("f"))

    def fill(self, outputs: list[np.ndarray], hashes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Put them in place of the `wanted` rows' outputs, and say which rows it had."""
        order = np.argsort(self.hashes)
        places = order[np.searchsorted(self.hashes, hashes, sorter=order) % len(order)]
        found, start = wanted & (self.hashes[places] == hashes), 0
        for each in outputs:
            each[found] = self.outputs[places[found], start : start + each.shape[1]]
            start += each.shape[1]
        return found


def _field(place: int) -> str:
    return f"target{place or ''}"
