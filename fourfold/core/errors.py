"""Errors that a user can fix. The command prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Self


class FourfoldError(ValueError):
    """Names the cause and the fix."""

    remedies: tuple[str, ...] = ()

    def mended_by(self, *keys: str) -> Self:
        """Note the settings that the message offers, for which `fourfold add` has options."""
        self.remedies = keys
        return self


class SettingError(FourfoldError):
    """A setting that doesn't suit the data. The driver adds its line in `params.yaml`.

    `key` is the path within the pipeline, such as `model.kernel_size`, and `problem` is the rest
    of a sentence that starts with it.
    """

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.key} {self.problem}"


class PassingError(FourfoldError):
    """A download or a remote failed. Flows try these again, and never bad data or settings."""


class NotHere(FourfoldError, AttributeError):
    """An `AttributeError` too, for `hasattr`, `help` and whatever else looks through an object."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote items for a message, cutting a long list short."""
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from {listing(by_folded.values(), most=20)}."
