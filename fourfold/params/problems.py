"""Pydantic's findings, told in the terms of `params.yaml`."""

import re
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..core.errors import SettingError, suggestion
from .model import KINDS, CustomSettings
from .pipeline import Pipeline
from .project import Params

Keys = tuple[str | int, ...]

_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "list": "a list such as [a, b]",
    "tuple": "a list such as [a, b]",
    "dict": "a set of `key: value` entries",
    "model": "a set of `key: value` entries",
}


@dataclass(frozen=True)
class Problem:
    keys: Keys
    text: str  # the rest of a sentence that starts with the keys

    def __str__(self) -> str:
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return f"{path.removeprefix('.')} {self.text}"


def follow(values: Any, location: Keys) -> tuple[Keys, Any]:
    """The keys of a location that the user wrote, without pydantic's union tags, and the value."""
    keys = []
    for key in location:
        in_list = isinstance(values, list) and isinstance(key, int) and key < len(values)
        is_family = keys[2:] == ["model"] and key in KINDS
        if in_list or (isinstance(values, dict) and key in values and not is_family):
            keys.append(key)
            values = values[key]  # pyright: ignore[reportCallIssue, reportArgumentType]
    return tuple(keys), values


def choices_of(finding: ErrorDetails) -> list[str]:
    context = finding.get("ctx", {})
    return re.findall(r"'([^']*)'", context.get("expected") or context.get("expected_tags") or "")


def problems_of(error: ValidationError, values: dict[str, Any]) -> list[Problem]:
    by_keys: dict[Keys, list[ErrorDetails]] = {}
    for finding in error.errors():
        keys, _ = follow(values, finding["loc"])
        if finding["type"] == "missing" and isinstance(finding["loc"][-1], str):
            keys = (*keys, finding["loc"][-1])
        by_keys.setdefault(keys, []).append(finding)
    problems = [
        _problem(keys, findings, values)
        for keys, findings in by_keys.items()
        # Each branch of a union objects. The one that got furthest is the one that was meant.
        if not any(other[: len(keys)] == keys != other for other in by_keys)
    ]
    # A misspelt key explains a missing one, so it comes first.
    return sorted(problems, key=lambda problem: problem.text.startswith("is missing"))


def _problem(keys: Keys, findings: list[ErrorDetails], values: dict[str, Any]) -> Problem:
    finding = next((each for each in findings if not _expected(each)), findings[0])
    kind, given = finding["type"], finding["input"]
    cause = finding.get("ctx", {}).get("error")
    if isinstance(cause, SettingError):
        return Problem((*keys[:2], *cause.key.split(".")), cause.problem)
    if kind == "value_error":
        return Problem(keys, str(cause))
    if kind == "extra_forbidden":
        return Problem(keys, f"is not a setting. {_unknown_key_fix(keys, finding['loc'], given)}")
    if kind == "missing":
        return Problem(keys, "is missing. Add it.")
    if kind == "union_tag_not_found":
        return Problem((*keys, "kind"), f"is missing. {suggestion('', KINDS)}")
    if kind == "union_tag_invalid":
        keys, given = (*keys, "kind"), given["kind"]
    if kind in ("literal_error", "union_tag_invalid"):
        subject = "is unknown" if finding["loc"][-1] == "[key]" else f"can't be {_shown(given)}"
        return Problem(keys, f"{subject}. {suggestion(str(given), choices_of(finding))}")
    if expected := _expected(finding):
        wanted = " or ".join(dict.fromkeys(filter(None, map(_expected, findings))))
        fix = _type_fix(keys, follow(values, keys)[1], expected)
        return Problem(keys, f"is {_shown(given)}, but must be {wanted}.{fix}")
    rule = re.sub(r"^\w+ should| after validation", "", finding["msg"]).strip()
    is_percentage = kind == "less_than" and keys[-2:-1] == ("split",) and given < 100
    fix = f" For {given:g}%, write {given / 100:g}." if is_percentage else ""
    return Problem(keys, f"is {_shown(given)}, but must {rule}.{fix}")


def _expected(finding: ErrorDetails) -> str | None:
    return _EXPECTED.get(finding["type"].split("_")[0])


def _shown(value: Any) -> str:
    text = "empty" if value is None else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _type_fix(keys: Keys, given: Any, expected: str) -> str:
    if not isinstance(given, str):
        return ""
    if keys[2:] == ("model",) and given in KINDS:
        return f" Write `model: {{kind: {given}}}`."
    if keys[2:] == ("data",):
        return f" Write `data: {{path: {given}}}`."
    if expected == _EXPECTED["dict"]:
        return " Put a space after each colon."
    if share := re.fullmatch(r"(\d+(?:\.\d+)?) ?%", given):
        return f" Write {float(share[1]) / 100:g}."
    if re.fullmatch(r"\d+,\d+", given):
        return " Write a number without commas, or a list in [brackets]."
    return ""


def _section_at(location: Keys) -> type[BaseModel]:
    """The class whose keys are allowed at this place."""
    section: type[BaseModel] = Params
    for key in location:
        if section is Pipeline and key == "model":
            return KINDS[str(location[3])]
        if key in section.model_fields and (inner := _class_in(section, str(key))):
            section = inner
    return section


def _class_in(section: type[BaseModel], key: str) -> type[BaseModel] | None:
    kinds = [section.model_fields[key].annotation]
    for kind in kinds:
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            return kind
        kinds.extend(get_args(kind))
    return None


def _unknown_key_fix(keys: Keys, location: Keys, given: Any) -> str:
    key = str(keys[-1])
    if ":" in key or "=" in key:
        return "Write `key: value`, with a space after the colon."
    if re.fullmatch(r"\d+", key) and given is None:
        return "Write a number without commas, or a list in [brackets]."
    # The second key is the user's own name, which may be that of a setting.
    section = _section_at((*location[:1], "", *location[2:-1]) if len(location) > 1 else ())
    if len(keys) == 1 and isinstance(given, dict) and "data" in given:
        return "If it is a pipeline, indent it under `pipelines`."
    if section is CustomSettings:
        near = suggestion(key, section.model_json_schema()["properties"])
        return (
            near if near.startswith("Did") else "If your body reads it, move it under `settings`."
        )
    if len(keys) == 1 or keys[0] == "pipelines":
        if key in Pipeline.model_fields:
            return "It belongs directly under the pipeline's name. Check its indentation."
        for name in Pipeline.model_fields:
            home = _class_in(Pipeline, name)
            if name != "model" and home and key in home.model_fields:
                return f"It belongs under `{name}`."
        if kinds := [kind for kind, family in KINDS.items() if key in family.model_fields]:
            which = "" if len(kinds) == len(KINDS) else f" of kind {' or '.join(kinds)}"
            return f"It belongs under a `model`{which}."
    return suggestion(key, section.model_fields)
