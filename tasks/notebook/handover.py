"""`to_pipeline`: from a model that was trained in a notebook to a pipeline in a project."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.disk import write_text
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PARAMS, PipelinePaths
from fourfold.files.importing import bring_in, files_of
from fourfold.params.adding import pipeline_lines
from fourfold.params.pipeline import Pipeline

from .workshop import Sections, printing


@dataclass(frozen=True)
class Handover:
    paths: PipelinePaths  # in the workshop
    sections: Sections
    pipeline: Pipeline
    code: dict[str, str]  # of `model.body`, as it was trained

    def to_pipeline(self, project: Path, name: str | None) -> None:
        from ..commands.add import check_name, write_pipeline
        from ..machinery.lock import project_lock
        from ..machinery.versioning import track

        name, source = name or self.paths.name, self.paths.root / self.pipeline.data.path
        if not (project / PARAMS).is_file():
            _make_project(project)
        with printing(), project_lock(project):
            check_name(project, name)
            own = name + source.suffix if source.stem == self.paths.name else source.name
            names = [own, f"{name}-{source.name}"]
            data = bring_in(files_of(source), project / "data" / "raw", names, lambda _: True)
            track(project, data)
            _copy_code(self.code, project)
            write_pipeline(project, self._lines(name, data.relative_to(project).as_posix()))
            say(f"Added the pipeline '{name}' to {project / PARAMS}. Run `dvc repro` there.")

    def _lines(self, name: str, path: str) -> list[str]:
        model, sections = self.pipeline.model, dict(self.sections)
        data = sections.pop("data") | {"path": path}
        # So that a later change to the shape doesn't switch the recipe.
        sections["model"] = sections["model"] | {"recipe": "tuned" if model.is_tuned else "plain"}
        return pipeline_lines(name, model.kind, data, sections, {})


def _copy_code(code: dict[str, str], project: Path) -> None:
    for name, text in code.items():
        if not (file := project / name).exists():
            write_text(file, text)
        elif file.read_text(encoding="utf-8") != text:
            say(f"{file} is not the file that this model was trained with. It stays as it is.")


def _make_project(folder: Path) -> None:
    words = [sys.executable, "-P", "-m", "fourfold.cli.main", "init", folder, "--example", "empty"]
    if (done := subprocess.run(words, capture_output=True, text=True)).returncode:
        raise FourfoldError(done.stderr.strip().removeprefix("error: "))
