"""A temporary folder that is laid out as a project, so that the steps can run in it."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic_core import to_jsonable_python

from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PARAMS, PipelinePaths
from fourfold.model.copies import TemporaryFolder
from fourfold.params.loading import load_params
from fourfold.params.pipeline import Pipeline
from fourfold.params.project import Params, check_pipeline_name

from ..configure import step_settings
from ..machinery.runner import call_step
from .cell_code import as_file
from .frames import write_frame

Sections = dict[str, dict[str, Any]]


class Workshop:
    """`code` is the folder that `model.body` is read from."""

    def __init__(self, name: str) -> None:
        check_pipeline_name(name)
        self.folder = TemporaryFolder()
        self.paths = PipelinePaths(self.folder.path, name)
        self._raw = self.paths.root / "data" / "raw"
        self._raw.mkdir(parents=True)
        self.code = Path.cwd()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.folder.remove()

    def take_function(self, function: Any) -> str:
        """Returns `model.body`."""
        self.code, file = self.paths.root, f"{self.paths.name.replace('-', '_')}_body.py"
        (self.code / file).write_text(as_file(function), encoding="utf-8")
        return f"{file}:{function.__name__}"

    def take_frame(self, frame: pd.DataFrame, images: dict[Path, Path] | None = None) -> str:
        """Returns `data.path`. The steps read only the images that lie inside that."""
        data = self._raw / self.paths.name
        table = (data / "rows" if images else data).with_suffix(".parquet")
        write_frame(frame, table)
        for place, file in (images or {}).items():
            (data / place).parent.mkdir(parents=True, exist_ok=True)
            (data / place).symlink_to(file)
        return (data if images else table).relative_to(self.paths.root).as_posix()

    def take_path(self, path: Path) -> str:
        if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises on too long a name)
            raise FourfoldError(f"There is no file or folder '{path}'.")
        (link := self._raw / path.resolve().name).symlink_to(path.resolve())
        return link.relative_to(self.paths.root).as_posix()

    def checked(self, sections: Sections) -> Pipeline:
        """By the rules of `params.yaml`, which the steps then find in its place."""
        name = self.paths.name
        text = json.dumps(values := {"pipelines": {name: sections}}, ensure_ascii=False)
        (self.paths.root / PARAMS).write_text(text, encoding="utf-8")
        with suppress(ValueError):
            return Params.model_validate(values).pipelines[name]
        try:  # which is slower, but mends what it can and explains the rest
            return load_params(self.paths.root).pipelines[name]
        except FourfoldError as error:
            where = rf"^{re.escape(PARAMS)}:\d+: (pipelines\.{name}\.)?"
            raise FourfoldError(re.sub(where, "", str(error), flags=re.MULTILINE)) from None

    def configure(self, pipeline: Pipeline) -> None:
        """Without the hashes of code and libraries, which are slow to find and only DVC needs."""
        for step, config in step_settings(self.code, pipeline).items():
            (path := self.paths.config(step)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(config), encoding="utf-8")

    def run(self, step: str) -> None:
        call_step(step, self.paths)


def as_written(sections: dict[str, Any]) -> Sections:
    """As YAML would hold them. Notebooks and searches hand over NumPy's numbers, and tuples."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
            return value.tolist()
        if isinstance(value, range):
            return list(value)
        raise FourfoldError(
            f"A setting is of type {type(value).__name__}, but must be a number, a text, a list or "
            "a dict, as in params.yaml."
        )

    return to_jsonable_python(sections, fallback=plain)


@contextmanager
def printing(*, quiet: bool = False) -> Iterator[None]:
    """Show what the steps say, as the command does, or else nothing."""
    logger = logging.getLogger("fourfold")
    before = logger.level, logger.propagate, logger.handlers
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.propagate, logger.handlers = False, [logging.StreamHandler(sys.stdout)]
    try:
        yield
    finally:
        level, logger.propagate, logger.handlers = before
        logger.setLevel(level)
