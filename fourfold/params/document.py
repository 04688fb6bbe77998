"""`params.yaml` as YAML: its values, read as DVC reads them, and the line of each key."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode

from ..core.errors import FourfoldError
from ..core.paths import PARAMS

MOST_BYTES = 1_000_000
MOST_VALUES = 200_000
DEEPEST = 30


class Document:
    def __init__(self, root: Path) -> None:
        path = root / PARAMS
        if path.stat().st_size > MOST_BYTES:
            raise FourfoldError(f"{PARAMS} is over {MOST_BYTES:,} bytes. Is it the right file?")
        try:
            self.text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            raise FourfoldError(
                f"{PARAMS}:{line}: this is not UTF-8, which DVC needs. Save the file as UTF-8."
            ) from None

    def values(self) -> dict[str, Any]:
        if pasted := re.search(r"^(?: *|[^#'\"\n]*:)\xa0", self.text, re.MULTILINE):
            line = self.text.count("\n", 0, pasted.start()) + 1
            raise FourfoldError(
                f"{PARAMS}:{line}: there is a non-breaking space, as text pasted from a web page "
                "has. Type the line's spaces again."
            )
        try:
            values = YAML(typ="safe", pure=True).load(self.text)
        except MarkedYAMLError as error:
            raise FourfoldError(self._syntax_problem(error)) from None
        except RecursionError:
            raise FourfoldError(f"{PARAMS} nests deeper than {DEEPEST} levels.") from None
        except (YAMLError, ValueError, TypeError) as error:
            reason = str(error).splitlines()[0]
            raise FourfoldError(
                f"{PARAMS} can't be read: {reason}. Save it as plain UTF-8 text, "
                "and put quotes around unusual values."
            ) from None
        if not isinstance(values, dict | None):
            raise FourfoldError(
                f"{PARAMS}:1: the file must hold keys such as `pipelines:`, "
                "each followed by a colon and then a space or a new line."
            )
        return _tidied(values or {}, count(), depth=0)

    def line(self, keys: Sequence[str | int]) -> int:
        """The line of the deepest of these nested keys that is written down."""
        node, line = YAML(typ="safe", pure=True).compose(self.text), 0
        for key in keys:
            entries = node.value if isinstance(node, MappingNode) else []
            for name, value in entries:
                if name.value == str(key):
                    node, line = value, name.start_mark.line
                    break
            else:
                break
        return line + 1

    def _syntax_problem(self, error: MarkedYAMLError) -> str:
        mark = error.problem_mark or error.context_mark
        lines = self.text.split("\n")
        number = min(mark.line if mark else 0, len(lines) - 1)
        problem = str(error.problem)
        if isinstance(error, DuplicateKeyError):
            problem, fix = problem.split(" with value")[0], "Keep one of them."
        elif "\t" in lines[number]:
            problem, fix = "there is a tab", "YAML takes spaces only."
        elif lines[number].startswith("```"):
            problem, fix = "there is a Markdown fence", "Delete the lines that start with ```."
        elif "alias" in f"{error.context} {problem}":
            fix = "Put quotes around a value that starts with *."
        else:
            fix = (
                "Check the indentation, brackets and quotes here and just above, "
                "and that a space follows each colon."
            )
        return f"{PARAMS}:{number + 1}: {problem}. {fix}"


def _tidied(value: Any, counter: count[int], depth: int) -> Any:
    """A copy with text for keys, since YAML reads a class or column called 1 as a number."""
    if next(counter) > MOST_VALUES or depth > DEEPEST:
        raise FourfoldError(
            f"{PARAMS} holds more than {MOST_VALUES:,} values or {DEEPEST} levels, "
            "counting what its anchors repeat. Make it smaller."
        )
    if isinstance(value, dict):
        return {str(key): _tidied(item, counter, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_tidied(item, counter, depth + 1) for item in value]
    return value
