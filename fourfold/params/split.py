"""The `split` section."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ..core.errors import SettingError
from .data import Name, Names
from .section import Later, Section


class SplitSettings(Section):
    """Which rows train the network, which steer the training, and which judge the result."""

    test: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The share of rows kept for the final scores, unless the data names its own test rows."""
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """The share of rows for early stopping and calibration. Where the data names its own test
    rows, this is a share of the others."""
    seed: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = 42
    """Seeds which rows go where."""
    column: Name | None = None
    """A column that holds `train`, `validation` or `test` for each row."""
    group: Name | None = None
    """A column whose groups stay whole, such as a patient's number."""
    time: Name | None = None
    """A column of dates or numbers. The latest rows are the test rows."""
    key: Later[Names | None] = None
    """The columns whose cells decide a row's part. Left out, they are the first few that tell most
    rows apart."""

    def named_columns(self) -> dict[str, Any]:
        """The settings that `ingest` needs."""
        return self.model_dump(include={"column", "group", "time", "key"})

    @model_validator(mode="after")
    def _leaves_training_rows(self) -> Self:
        if self.column is None and self.test + self.validation >= 1:
            raise SettingError(
                "split.test",
                f"and split.validation add up to {self.test + self.validation:g}, which leaves "
                "no rows to train on. Lower one of them.",
            )
        return self
