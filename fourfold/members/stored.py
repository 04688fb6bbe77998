"""What a member, or the blend of them, leaves on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

_SHIPPED, _JUDGED = "model.onnx", "judged.onnx"


@dataclass(frozen=True)
class Learnt:
    """A folder. Outputs are for each of its targets in turn, in their own units."""

    folder: Path

    @classmethod
    def save(
        cls, folder: Path, held_out: np.ndarray, recent: np.ndarray, judged: bytes, shipped: bytes
    ) -> Learnt:
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "held_out.npy", held_out)
        np.save(folder / "recent.npy", recent)
        (folder / _SHIPPED).write_bytes(shipped)
        (folder / _JUDGED).unlink(missing_ok=True)
        if judged != shipped:
            (folder / _JUDGED).write_bytes(judged)
        return cls(folder)

    @property
    def held_out(self) -> np.ndarray:
        """For the rows that the trials predict."""
        return np.load(self.folder / "held_out.npy")

    @property
    def recent(self) -> np.ndarray:
        """For the rows that the recent fits predict."""
        return np.load(self.folder / "recent.npy")

    @property
    def shipped(self) -> Path:
        return self.folder / _SHIPPED

    @property
    def judged(self) -> Path:
        """The model that never saw the test rows."""
        return path if (path := self.folder / _JUDGED).exists() else self.shipped
