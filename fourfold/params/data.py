"""The `data` section."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ..core.errors import SettingError
from .section import Auto, Later, Section, for_target


def _as_name(value: Any) -> Any:
    """YAML reads a column called 2024 as a number."""
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _as_pair(value: Any) -> Any:
    return [value, value] if isinstance(value, int) else value


def _no_address(path: str) -> str:
    if scheme := re.match(r"\s*[a-z][\w+:-]+://", path, re.IGNORECASE):
        raise SettingError(  # without the rest, which may hold a password
            "data.path",
            f"is an address ({scheme[0].strip()}...), but must be a file or a folder. Remove this "
            "pipeline, and let `fourfold add NAME --data ADDRESS` write it with a snapshot.",
        )
    return path


Name = Annotated[str, BeforeValidator(_as_name)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]
OneOrMore = Name | Annotated[list[Name], Field(min_length=1)]
Filled = Annotated[str, Field(min_length=1), BeforeValidator(_as_name)]
Expression = Annotated[Filled, AfterValidator(lambda sql: sql.strip().rstrip(";"))]
Task = Literal["classification", "regression", "tags"]
Label = str | bool | int | float
ColumnType = Annotated[str, AfterValidator(str.lower)]
Side = Annotated[int, Field(ge=1, le=1024, strict=True)]


class FileSettings(Section):
    """How a table file is written, for the rare file that doesn't show it."""

    column_names: Names | None = None
    """Names for the columns of a file with no header."""
    sheet: Name | None = None
    """The workbook's sheet. Needed only if several hold a table."""
    separator: Auto[Annotated[str, Field(min_length=1, max_length=4)]] = None
    """What stands between the cells of a text file."""
    encoding: Auto[str] = None
    """A text file's character set, such as `cp1252`."""


class DataSettings(FileSettings):
    """Where the data is, and what to predict."""

    path: Annotated[str, Field(min_length=1), AfterValidator(_no_address)]
    """A table file, a folder of table files, an `.npz`, or a folder with a subfolder per class."""
    target: OneOrMore | None = None
    """The column to predict, or a list of them."""
    drop: Names = Field(default_factory=list)
    """Columns to leave out."""
    keep: Names = Field(default_factory=list)
    """Columns to use although they look like identifiers or like the target again, and targets
    whose far-off values are real."""
    text: Names | None = None
    """The text column, or a list of them. Columns of sentences are found without this."""
    image: OneOrMore | None = None
    """The column of image paths, or a list of them. Left out, they are found by their cells."""
    derive: Later[dict[Filled, Expression] | None] = None
    """New columns, each a SQL expression over one row: `{per_room: price / rooms}`. The bundle
    computes them. See [Your own ideas](own-ideas.md)."""
    weight: Later[Name | None] = None
    """A column that says how much each row counts, in training and in the scores."""
    task: Auto[Task | dict[Name, Task]] = None
    """Whether a target is a class, an amount or a set of tags: one word, or a mapping by target."""
    positive: Label | dict[Name, Label] | None = None
    """The class of interest, of two: one label, or a mapping by target."""
    types: dict[Name, ColumnType] = Field(default_factory=dict)
    """Types by column, such as `category` or `text`, in place of the inferred ones."""
    missing: Names = Field(default_factory=list)
    """More spellings of a missing cell, such as `-999`."""
    decimal: Auto[Literal[".", ","]] = None
    """The decimal mark. Needed only where numbers such as 1,234 leave it open."""
    day_first: Auto[bool] = None
    """Whether 01/02/2024 is in February. Needed only where the dates leave it open."""
    latest_year: Later[Auto[Annotated[int, Field(ge=1100, le=9999)]]] = None
    """The last year that two digits can stand for. Needed only where the dates leave it open."""
    image_size: Auto[Annotated[tuple[Side, Side], BeforeValidator(_as_pair)]] = None
    """A side in pixels, or `[height, width]`. Left out, large pictures shrink to about 64."""

    @property
    def targets(self) -> list[str]:
        return _as_list(self.target) or []

    @property
    def images(self) -> list[str]:
        stated = [name for name, kind in self.types.items() if kind == "image"]
        return list(dict.fromkeys([*(_as_list(self.image) or []), *stated]))

    def task_of(self, target: str) -> str | None:
        return for_target(self.task, target)

    def positive_of(self, target: str) -> Any:
        return for_target(self.positive, target)
