"""What a release remembers of its data: a hash and the target of each row, and no inputs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.hashing import digest
from ..data.splitting import Split

_ROW = np.dtype([("inputs", "<u8"), ("source", "<u8"), ("target", "<f8"), ("trained", "?")])


@dataclass(frozen=True)
class KnownRows:
    rows: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, split: Split) -> "KnownRows":
        """Validation rows count as trained on: they chose the epoch and the threshold."""
        rows = np.zeros(len(dataset), _ROW)
        rows["inputs"], rows["target"] = dataset.row_hashes, dataset.targets
        rows["trained"][split.train] = rows["trained"][split.validation] = True
        if dataset.schema.kind == "image":
            rows["source"] = [digest(str(source)) for source in dataset.source_rows]
        return cls(rows)

    @classmethod
    def load(cls, path: Path) -> "KnownRows":
        return cls(np.load(path))

    def save(self, path: Path) -> None:
        np.save(path, self.rows)

    def trained_on(self, hashes: np.ndarray, key: str = "inputs") -> np.ndarray:
        return np.isin(hashes, self.rows[key][self.rows["trained"]])

    def relabelled(self, hashes: np.ndarray, targets: np.ndarray, tolerance: float) -> np.ndarray:
        """For each of these inputs that is known, whether its target of then is gone now."""
        then = pd.DataFrame({name: self.rows[name] for name in ("inputs", "target")})
        now = pd.DataFrame({"inputs": hashes, "target": targets.astype(float)})
        matched = pd.merge_asof(
            now.loc[np.isin(hashes, self.rows["inputs"])].sort_values("target"),
            then.assign(kept=1.0).sort_values("target"),
            on="target",
            by="inputs",
            direction="nearest",
            tolerance=tolerance,  # pyright: ignore[reportArgumentType]
        )
        return np.asarray(matched.groupby("inputs")["kept"].count() == 0)
