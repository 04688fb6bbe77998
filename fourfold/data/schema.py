"""What was settled about the data at training, so that prediction never has to guess."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ..layout import Task

Kind = Literal["table", "text", "image"]
Label = str | int | float | bool


@dataclass(frozen=True)
class Column:
    name: str
    type: Literal["number", "category", "boolean", "date", "text"]
    missing: list[str] = field(default_factory=list)
    """This column's own spellings of a missing cell, folded."""
    decimal: str = "."
    grouped: bool = False
    """Whether the other mark is known to separate thousands."""
    unit: str = ""
    day_first: bool | None = None
    verbatim: bool = False
    """Whether letter case and leading zeros tell categories apart."""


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
class Schema:
    kind: Kind
    task: Task
    target: str
    columns: list[Column]
    classes: list[Label]
    """The user's own labels. Of two, the positive one is the second."""
    image: tuple[int, int, int] | None = None
    image_column: str | None = None
    pixel_range: tuple[float, float] | None = None
    """The values that stood for black and white in the training arrays, if not 0 and 255."""
    form: FileForm = field(default_factory=FileForm)

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.task == "multiclass" else 1

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        restored = {
            "columns": [Column(**column) for column in stored["columns"]],
            "form": FileForm(**stored["form"]),
            **{key: stored[key] and tuple(stored[key]) for key in ("image", "pixel_range")},
        }
        return cls(**(stored | restored))
