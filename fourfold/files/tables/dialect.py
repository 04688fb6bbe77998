"""The separator and quoting of a text file."""

import csv
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...core.errors import SettingError
from ..cells import fold
from .rows import Reader

_SEPARATORS = ",;\t|"
_ONE_COLUMN = "\x1f"  # no line holds it
_SAMPLE_LINES = 40
_SAMPLE_CHARACTERS = 20_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    escape: str | None = None
    spaced: bool = False
    """Whether spaces follow each separator."""

    def options(self) -> dict[str, Any]:
        """For `pandas.read_csv`."""
        return {
            "delimiter": self.separator,
            "quotechar": self.quote or '"',
            "quoting": csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            "escapechar": self.escape,
            "skipinitialspace": self.spaced,
        }

    def is_well_quoted(self, row: str) -> bool:
        """Whether each cell that starts with a quote ends with one."""
        return bool(self._row_pattern.fullmatch(row.removesuffix("\n")))

    @cached_property
    def _row_pattern(self) -> re.Pattern[str]:
        mark, quote = re.escape(self.separator), self.quote or "\0"
        escape = re.escape(self.escape or "\0")
        quoted = f"{quote}(?:[^{quote}{escape}]++|{quote}{quote}|{escape}.)*+{quote}"
        cell = f"{' *+' * self.spaced}(?:{quoted}|(?!{quote})[^{mark}]*+)"
        return re.compile(f"{cell}(?:{mark}{cell})*+", re.DOTALL)


def find_dialect(
    head: list[str], reader: Reader, all_lines: Callable[[], Iterable[str]]
) -> Dialect:
    """Ask CleverCSV, showing it the table from its header on, since titles mislead it."""
    lines = [line for line in head if line.strip()]
    start = _header_line(lines, reader.wanted)
    lines = lines[start or 0 :][:_SAMPLE_LINES]
    sample = "".join(lines)[:_SAMPLE_CHARACTERS]
    choices = _separator_choices(lines[0] if start is not None else None, sample, reader)
    separator, quote, escape = choices[0], '"', None
    if len(choices) > 1 or '\\"' in sample or sample.count(separator + "'") * 2 >= len(lines):
        import clevercsv

        whole_lines = sample[: sample.rfind("\n") + 1] or sample
        if detected := clevercsv.Sniffer().sniff(whole_lines, choices):
            separator = detected.delimiter or separator
            escape = "\\" if detected.escapechar == "\\" and '\\"' in sample else None
            if detected.quotechar == "'" and sample.count(separator + "'") * 2 >= len(lines):
                quote = "'"
    if separator in "\t|" and _has_bare_quotes(all_lines(), separator):
        quote = None
    spaced = separator == " " or 0 < sample.count(separator) < 1.5 * sample.count(separator + " ")
    first = lines[0] if lines else ""
    return Dialect(separator, quote, escape, spaced and separator + " " in first)


def _header_line(lines: list[str], wanted: list[str]) -> int | None:
    """The first line with the most of the wanted names between separators."""
    apart = str.maketrans(dict.fromkeys(_SEPARATORS + "\"'", "\n"))
    names = {fold(name.translate(apart).strip().split("\n")[0]) for name in wanted}
    cells = [line.translate(apart).split("\n") for line in lines[:50]]
    scores = [(len(names.intersection(map(fold, row))), len(row) > 2) for row in cells]
    if len(wanted) == 1 and lines and fold(lines[0]).strip('"') in names:
        scores[0] = (1, not any(score[0] for score in scores[1:]))
    return scores.index(max(scores)) if scores and max(scores)[0] else None


def _separator_choices(header: str | None, sample: str, reader: Reader) -> list[str]:
    if reader.stated.separator:
        if len(stated := reader.stated.separator.replace("\\t", "\t")) > 1:
            raise SettingError("data.separator", f"is {stated!r}, but must be one character.")
        return [stated]
    if header is not None:
        return [mark for mark in _SEPARATORS if mark in header] or [_ONE_COLUMN]
    first = fold(sample.partition("\n")[0]).replace('"', "")
    if not set(_SEPARATORS) & set(first) and set(first.split()) & set(map(fold, reader.wanted)):
        return [" "]
    known = reader.trained_on
    if known.separator and len(known.column_names or ()) == 2:
        return [known.separator]  # without the target, what looks like a separator is text
    return [mark for mark in _SEPARATORS if mark in sample] or [" "]


def _has_bare_quotes(lines: Iterable[str], separator: str) -> bool:
    """Whether each line is a row as it stands, and quotes are only text.

    Tab-separated files are often written so. Read with quoting, one of their texts that starts
    with a quote would swallow the rows below it.
    """
    widths, broken, quoting = set(), False, Dialect(separator)
    for line in lines:
        if not line.strip():
            continue
        widths.add(line.count(separator))
        if len(widths) > 1:
            return False
        broken = broken or ('"' in line and not quoting.is_well_quoted(line))
    return broken
