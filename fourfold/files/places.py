"""How the user's file is written, and where each row lies in it."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class FileForm:
    """How the training file was written. A small file to predict may not show these itself."""

    column_names: list[str] | None = None
    """Set if the file had no header."""
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    file_per_text: bool = False


@dataclass(frozen=True)
class Places:
    names: list[str]
    files: np.ndarray
    """Each row's index into `names`."""
    lines: np.ndarray
    """Each row's number within its file, or 0 where the file is the row."""
    unit: str = "line"

    @classmethod
    def of_files(cls, names: list[str]) -> Places:
        return cls(names, np.arange(len(names), dtype=np.int32), np.zeros(len(names), np.int64))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: np.ndarray) -> Places:
        return replace(self, files=self.files[rows], lines=self.lines[rows])

    def describe(self, row: int) -> str:
        name, line = self.names[self.files[row]], self.lines[row]
        return f"{name}, {self.unit} {line}" if line else name

    def brief(self) -> np.ndarray:
        """Numbers if they are enough, and otherwise names."""
        if len(self.names) == 1 and self.lines.all():
            return self.lines.astype(np.int64)
        pairs = zip(self.files.tolist(), self.lines.tolist(), strict=True)
        names = [f"{self.names[file]}:{line}" if line else self.names[file] for file, line in pairs]
        return np.array(names, object)
