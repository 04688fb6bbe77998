"""The files behind `model.body`."""

from pathlib import Path

from ..core.errors import SettingError, suggestion
from ..core.own_code import Code, OwnCodeError, read_code
from .model import CustomSettings, body_parts
from .pipeline import Pipeline


def body_code(root: Path, pipeline: Pipeline) -> Code:
    """Of the pipeline's own body, and of any that its search tries. None of it is run."""
    if not isinstance(pipeline.model, CustomSettings):
        return {}
    searched = pipeline.tune.space.model.get("body")
    named = [("model.body", pipeline.model.body)]
    if isinstance(searched, list):
        named += [("tune.space.model.body", each) for each in searched]
    code = Code()
    for key, body in named:
        file, _ = body_parts(body)
        if not (root / file).is_file():
            nearby = sorted(path.name for path in (root / file).parent.glob("*.py"))
            hint = suggestion(file, nearby) if nearby else "Paths start at the project's folder."
            raise SettingError(key, f"names {file!r}, which doesn't exist. {hint}")
        try:
            code |= read_code(root, file)
        except OwnCodeError as error:
            raise SettingError(key, f"can't be read:\n{error}") from None
    return code
