"""Which settings tell some builds apart, laid out in the room that a table has left."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from fourfold.core.wording import shortened

from ..machinery.builds import Build

UNSET = "auto"
_WIDEST_COLUMN = 24
_AMBIGUOUS = ("name", "validation", "test", "seed", "metric", "folds")  # without their section


class Contrast(NamedTuple):
    headings: list[str]
    cells: list[list[str]]  # for each build. One may have several lines.
    note: str = ""


def settings_of(builds: list[Build]) -> list[dict[str, str]]:
    """Each build's value of every setting that differs among them."""
    flat = [dict(_leaves(build.settings)) for build in builds]
    if any(each.keys() != flat[0].keys() for each in flat):
        flat = [dict(_leaves(_with_defaults(build.settings))) for build in builds]
    for each, build in zip(flat, builds, strict=True):
        each["data"] = (build.data or "")[:7]
    # The code is shown only if nothing else tells two builds apart.
    alike = Counter(json.dumps(each, sort_keys=True) for each in flat)
    if max(alike.values()) > 1:
        flat = [each | {"code": (b.code or "")[:7]} for each, b in zip(flat, builds, strict=True)]
    keys = dict.fromkeys(key for each in flat for key in each)
    keys = [key for key in keys if len({each.get(key, UNSET) for each in flat}) > 1]
    return [{key: each.get(key, UNSET) for key in keys} for each in flat]


def _with_defaults(settings: dict[str, Any]) -> dict[str, Any]:
    """So that writing a default out is no difference. This is slow to import."""
    from fourfold.params.pipeline import Pipeline

    with suppress(ValueError):  # another version's settings
        return Pipeline.model_validate(settings).model_dump(mode="json")
    return settings


def _leaves(section: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif value not in (None, UNSET):
            yield f"{prefix}{key}", _written(value)


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_written, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else printable(str(value))


def printable(text: str) -> str:
    """A commit's subject or a column's name must not steer the terminal."""
    return "".join(each if each.isprintable() else " " for each in text)


def contrast(settings: list[dict[str, str]], room: int) -> Contrast:
    """A column for each setting if they fit, and otherwise a list for each build."""
    ends = {key: printable(key.split(".", 1)[-1]) for key in settings[0]}
    uses = Counter([*ends.values(), *_AMBIGUOUS])
    names = {key: end if uses[end] == 1 else printable(key) for key, end in ends.items()}
    widths = [max(len(names[key]), *(len(each[key]) for each in settings)) for key in names]
    if sum(width + 2 for width in widths) <= room and max(widths, default=0) <= _WIDEST_COLUMN:
        return Contrast([*names.values()], [[*each.values()] for each in settings])

    usual = {}
    for key in names:
        value, count = Counter(each[key] for each in settings).most_common(1)[0]
        usual[key] = value if 2 * count > len(settings) else UNSET
    cells = [
        [_wrapped([f"{names[k]}={v}" for k, v in each.items() if v != usual[k]], room - 2)]
        for each in settings
    ]
    shared = ", ".join(f"{names[key]}={value}" for key, value in usual.items() if value != UNSET)
    return Contrast(["settings"], cells, shared and f"Unless a row says otherwise: {shared}.")


def _wrapped(assignments: list[str], width: int) -> str:
    lines: list[str] = []
    for each in assignments:
        if lines and len(lines[-1]) + 1 + len(each) <= width:
            lines[-1] += f" {each}"
        else:
            lines += textwrap.wrap(shortened(each, 3 * width), width, break_on_hyphens=False)
    return "\n".join(lines)
