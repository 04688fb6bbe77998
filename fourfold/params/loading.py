"""Reading `params.yaml` into typed settings, or saying on which line it goes wrong."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..core.errors import FourfoldError, SettingError, suggestion
from ..core.paths import PARAMS
from .document import Document
from .problems import Problem, choices_of, follow, problems_of
from .project import Params

_MOST_PROBLEMS = 8
_MOST_MENDS = 4


def load_params(root: Path) -> Params:
    document = Document(root)
    values = {key: value for key, value in document.values().items() if not key.startswith("x-")}
    for attempt in range(_MOST_MENDS + 1):
        try:
            return Params.model_validate(values)
        except ValidationError as error:
            if attempt == _MOST_MENDS or not _mend(values, error):
                raise _refusal(document, problems_of(error, values)) from None
    raise AssertionError


def _mend(values: dict[str, Any], error: ValidationError) -> bool:
    """Rewrite what can mean one thing only: `Adam`, `"100"`, `1e3`, a key with no value."""
    mended = False
    for finding in error.errors():
        keys, given = follow(values, finding["loc"])
        kind = finding["type"]
        if kind == "union_tag_invalid":
            keys, given = (*keys, "kind"), given["kind"]
        if not keys or kind == "extra_forbidden":
            continue
        holder, key = follow(values, keys[:-1])[1], keys[-1]
        word = str(given).strip().lower().replace("-", "_")
        if given is None and isinstance(holder, dict) and len(keys) != 2:
            del holder[key]
        elif word != given and word in [*choices_of(finding), "auto"]:
            holder[key] = word
        elif kind == "int_type" and (whole := re.fullmatch(r"(\d{1,18})(\.0)?", word)):
            holder[key] = int(whole[1])
        else:
            continue
        mended = True
    return mended


def _refusal(document: Document, problems: list[Problem]) -> FourfoldError:
    lines = [f"{PARAMS}:{document.line(each.keys)}: {each}" for each in problems[:_MOST_PROBLEMS]]
    if len(problems) > _MOST_PROBLEMS:
        lines.append(f"There are {len(problems) - _MOST_PROBLEMS:,} more.")
    return FourfoldError("\n".join(lines))


def with_line(error: SettingError, root: Path, name: str) -> FourfoldError:
    """The error of a setting of pipeline `name`, starting with its line."""
    problem = Problem(("pipelines", name, *error.key.split(".")), error.problem)
    return _refusal(Document(root), [problem])


def chosen_pipelines(params: Params, names: list[str]) -> list[str]:
    """The named pipelines, or all of them when none is named."""
    if not params.pipelines:
        raise FourfoldError(
            f"{PARAMS} has no pipelines yet. "
            "Add one with `fourfold add NAME --data PATH --target COLUMN`."
        )
    for name in names:
        if name not in params.pipelines:
            raise FourfoldError(
                f"{PARAMS} has no pipeline '{name}'. {suggestion(name, params.pipelines)}"
            )
    return list(dict.fromkeys(names or params.pipelines))


def dask_scheduler(root: Path) -> str | None:
    return os.environ.get("FOURFOLD_DASK_SCHEDULER") or load_params(root).dask.scheduler
