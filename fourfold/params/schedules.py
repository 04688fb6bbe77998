"""One entry under `schedules`."""

import re
from datetime import timedelta
from typing import Literal, Self

from pydantic import field_validator, model_validator

from ..core.errors import suggestion
from ..core.wording import in_words
from .section import Section

_UNITS = ("seconds", "minutes", "hours", "days", "weeks")
_SHORTEST, _LONGEST = timedelta(seconds=10), timedelta(days=366)
_LARGEST = {"minute": 59, "hour": 23, "day": 31, "month": 12, "weekday": 7}
FOR_SCORING = (
    "inputs",
    "outputs",
    "format",
    "retrain_on_drift",
    "key",
    "labels",
    "retrain_on_fall",
)
CRON_EXAMPLE = 'Give minute, hour, day, month and weekday: "0 2 * * *" is 02:00 each day.'


def _interval(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", text.lower())
    for unit in _UNITS:
        if match and unit.startswith(match[2].replace("mins", "min")):
            seconds = float(match[1]) * timedelta(**{unit: 1}).total_seconds()
            if _SHORTEST.total_seconds() <= seconds <= _LONGEST.total_seconds():
                return timedelta(seconds=seconds)
            raise ValueError(f"is {text!r}, but must be from 10 seconds to 366 days.")
    raise ValueError(f"is {text!r}, but must be a number and a unit, such as 15m, 6h or 1d.")


class Schedule(Section):
    """A job that `fourfold schedule` starts by the clock. Changing one retrains nothing."""

    retrain: str | None = None
    """The pipeline to bring up to date, and to release if it passes the gate."""
    score: str | None = None
    """The pipeline whose released model predicts each new file in `inputs`."""
    cron: str | None = None
    """When to run, as five cron fields: `"0 2 * * *"` is 02:00 each day."""
    every: str | None = None
    """The time between runs, such as `15m`, `6h` or `1d`, in place of `cron`."""
    timezone: str = "UTC"
    """The clock to go by, such as `Europe/Berlin`."""
    inputs: str | None = None
    """For `score`: the folder in which new files arrive."""
    outputs: str | None = None
    """For `score`: the folder for the predictions. By default `scores/NAME`."""
    format: Literal["csv", "csv.gz", "tsv", "jsonl", "json", "parquet", "xlsx"] = "csv"
    """For `score`: the predictions' format. CSV and TSV put `'` before text such as `=A1`."""
    retrain_on_drift: bool = False
    """For `score`: retrain when new files differ from the training data."""
    key: str | list[str] | None = None
    """For `score`: the column, or columns, by which labels that arrive later find their rows."""
    labels: str | None = None
    """For `score`: a folder in which those labels arrive, if not in `inputs`."""
    retrain_on_fall: bool = False
    """For `score`: retrain when new labels show that the live score has fallen."""

    @property
    def pipeline(self) -> str:
        return self.retrain or self.score or ""

    @property
    def interval(self) -> timedelta | None:
        return _interval(self.every) if self.every else None

    @field_validator("every", mode="before")
    @classmethod
    def _is_interval(cls, value: object) -> object:
        if value is not None:
            _interval(str(value))
        return value

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, value: str | None) -> str | None:
        """Only the shape: Prefect is slow to import, so `fourfold schedule` asks it the rest."""
        if value is None:
            return None
        if len(value.split()) != 5:
            raise ValueError(f"is {value!r}, which hasn't five fields. {CRON_EXAMPLE}")
        for field, (name, largest) in zip(value.split(), _LARGEST.items(), strict=True):
            if field.isdecimal() and int(field) > largest:
                raise ValueError(f"is {value!r}, which has a bad {name}. {CRON_EXAMPLE}")
        return value

    @field_validator("timezone")
    @classmethod
    def _is_timezone(cls, value: str) -> str:
        from zoneinfo import available_timezones

        if value not in (zones := available_timezones()):
            raise ValueError(f"is {value!r}, which is no time zone. {suggestion(value, zones)}")
        return value

    @model_validator(mode="after")
    def _is_one_job(self) -> Self:
        if bool(self.retrain) == bool(self.score):
            raise ValueError("needs either `retrain: PIPELINE` or `score: PIPELINE`.")
        if bool(self.cron) == bool(self.every):
            raise ValueError('needs either `cron: "0 2 * * *"` or `every: 6h`.')
        if self.score and not self.inputs:
            raise ValueError("needs `inputs`, the folder in which files to score arrive.")
        if self.retrain and (extra := [f"`{n}`" for n in self.stated() if n in FOR_SCORING]):
            raise ValueError(f"retrains, so remove {in_words(extra)}.")
        if self.labels and not self.key:
            raise ValueError("needs `key`, the column by which `labels` find their rows.")
        return self
