"""What every step shares."""

from typing import Any

from pydantic import TypeAdapter

from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths


def read_section(paths: PipelinePaths, step: str, section: str, kind: Any) -> Any:
    """One section of the settings that `configure` wrote for a step."""
    return TypeAdapter(kind).validate_python(read_json(paths.config(step))[section])
