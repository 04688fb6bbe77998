"""Try ingestion on someone's data, put the data under DVC, and write its pipeline."""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from fourfold.core.console import say
from fourfold.core.disk import replacing
from fourfold.core.errors import FourfoldError, SettingError
from fourfold.core.paths import PARAMS, local_state
from fourfold.data.dataset import Dataset
from fourfold.data.loading import Loaded
from fourfold.files.cells import as_coded
from fourfold.files.images import locate_images
from fourfold.files.importing import bring_in, files_of, files_with_images
from fourfold.files.sources import is_lone_file
from fourfold.params.adding import pipeline_lines, with_pipeline
from fourfold.params.document import Document
from fourfold.params.pipeline import Pipeline
from fourfold.params.problems import problems_of
from fourfold.params.project import Params, check_pipeline_name

from ..machinery.git import committed_files, is_unversioned, staged_files, unstage
from ..machinery.ignoring import keep_out_of_git
from ..machinery.lock import project_lock
from ..machinery.origins import Origin, origin_of
from ..machinery.versioning import track
from ..machinery.visible import as_dvc_sees, linked_folders
from .attempt import Attempt

if TYPE_CHECKING:  # its database drivers are slow to import
    from ..machinery.snapshots import Draft


def add_pipeline(
    root: Path, name: str, settings: dict[str, Any], family: str | None, query: str | None = None
) -> None:
    """`settings` holds the `data`, `split` and `forecast` sections as far as the user stated them.

    Under `pretrained` it may hold an encoder's name, or None, for a type of column.
    """
    check_name(root, name)
    if origin := origin_of(str(settings["data"]["path"]), query):
        _add_from(root, name, settings, family, origin)
        return
    source = Path(os.path.abspath(Path(settings["data"]["path"]).expanduser()))  # noqa: PTH100
    if root.resolve().is_relative_to(source.resolve()):
        raise FourfoldError(f"'{source}' holds the project itself. Name the data's own folder.")
    with as_dvc_sees(root, source, will_be_copied=True):
        _add(root, name, settings, family, source)


def _add_from(
    root: Path, name: str, settings: dict[str, Any], family: str | None, origin: Origin
) -> None:
    from ..machinery.snapshots import drafted

    # A mistake shouldn't cost a download.
    _validated(name, settings, _free_path(root, name, origin), family or "ann")
    say(f"Reading {origin.public}.")
    with drafted(root, origin, name) as draft:
        try:
            _add(root, name, settings, family, draft.path, draft)
        except SettingError as error:
            problem = error.problem.replace(str(draft.path), origin.public)
            raise SettingError(error.key, problem).mended_by(*error.remedies) from None


def _add(
    root: Path,
    name: str,
    settings: dict[str, Any],
    family: str | None,
    source: Path,
    draft: Draft | None = None,
) -> None:
    pipeline = _validated(name, settings, source, family or "ann")
    local_state(root).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=local_state(root)) as scratch:
        attempt = Attempt(root, pipeline, settings, family, Path(scratch))
        if pipeline.forecast:
            tried = attempt.as_series(pipeline.forecast)
        else:
            tried = attempt.as_rows(will_be_copied=is_lone_file(source) and not draft)
    loaded, dataset, family = tried.loaded, tried.dataset, tried.family
    with project_lock(root):
        check_name(root, name)
        if draft:
            path = _snapshot(root, name, draft)
        else:
            path = _versioned(root, name, source, loaded, dataset)
        data = data_section(settings["data"] | {"path": path}, loaded, dataset)
        task = ", ".join(target.title for target in dataset.targets)
        remarks = {"target" if "target" in data else "path": task}
        write_pipeline(
            root, pipeline_lines(name, family, data, tried.sections, remarks, tried.encoders)
        )
    say(f"Added the {family} pipeline '{name}' to {PARAMS}. Next:\n\n  dvc repro")


def check_name(root: Path, name: str) -> None:
    check_pipeline_name(name)
    present = Document(root).values().get("pipelines") or {}
    if not isinstance(present, dict):
        raise FourfoldError(f"In {PARAMS}, `pipelines` must hold pipelines by name.")
    if name.lower() in map(str.lower, present):
        raise FourfoldError(
            f"{PARAMS} already has a pipeline '{name}'. Choose another name, or remove that one."
        )


def _validated(name: str, settings: dict[str, Any], source: Path, family: str) -> Pipeline:
    data = settings["data"] | {"path": str(source)}
    sections = {"data": data, "split": settings["split"], "model": {"kind": family}}
    sections |= {"forecast": settings["forecast"]} if settings.get("forecast") else {}
    values = {"pipelines": {name: sections}}
    try:
        return Params.model_validate(values).pipelines[name]
    except ValidationError as error:
        problems = [str(problem) for problem in problems_of(error, values)]
        raise FourfoldError("\n".join(problems).replace(f"pipelines.{name}.", "")) from None


def _free_path(root: Path, name: str, origin: Origin) -> Path:
    file = origin.file_name(name)
    paths = [root / "data" / "raw" / each for each in (file, f"{name}-{file}")]
    for path in paths:
        if not os.path.lexists(path) and not Path(f"{path}.dvc").exists():
            return path
    raise FourfoldError(f"{paths[-1]} already holds other data. Choose another name.")


def _snapshot(root: Path, name: str, draft: Draft) -> str:
    from ..machinery.snapshots import add_snapshot

    path = _free_path(root, name, draft.origin)
    add_snapshot(root, path, draft, name)
    written = path.relative_to(root).as_posix()
    say(f"DVC versions a snapshot as {written}. Each scheduled retrain refreshes it.")
    if draft.origin.is_private:
        say("The full address is only in .dvc/config.local, which git ignores.")
    return written


def _versioned(root: Path, name: str, source: Path, loaded: Loaded, dataset: Dataset) -> str:
    """Put the data under DVC, copying it into the project if need be, and return its path."""
    copy = partial(bring_in, folder=root / "data" / "raw", is_fit=partial(_can_stay, root))
    path, images = source, []
    named = [f.name for f in dataset.features if f.names_files and f.name in loaded.table.columns]
    if named and loaded.will_be_copied:
        # DVC must see the images too, so they and the table share one folder.
        cells = [cell for name in named for cell in as_coded(loaded.table.columns[name]).values]
        images = [image.path for image in locate_images(source, cells, root) if image]
        path = copy(files_with_images(source, images), names=[name, f"{name}-{source.stem}"])
    elif source.resolve().is_relative_to(root.resolve()):
        path = root / source.resolve().relative_to(root.resolve())
        unstage(root, staged_files(root, path))
    if not path.is_relative_to(root) or not _can_stay(root, path):
        path = copy(files_of(source), names=[source.name, f"{name}-{source.name}"])
    written = path.relative_to(root).as_posix()
    if path.resolve() != source.resolve():
        say(f"The project's copy of the data is {written}.")
    if committed_files(root, path):
        say(f"Git already holds {written}. To move it to DVC: git rm -r --cached, then dvc add.")
    elif is_unversioned(root, path) or Path(f"{path}.dvc").exists():
        track(root, path)
        say(f"DVC versions {written}, which keeps it out of git.")
    keep_out_of_git(root, files_of(source).values())
    keep_out_of_git(root, images)
    return written


def _can_stay(root: Path, path: Path) -> bool:
    """Whether DVC can version all of the data where it is, or git does already."""
    if "${" in str(path) or linked_folders(root, path):
        return False
    if committed := committed_files(root, path):
        return committed.issuperset(files_of(path.resolve()).values())
    tracked = any(Path(f"{each}.dvc").exists() for each in (path, *path.parents))
    return tracked or path.parent == root / "data" / "raw" or is_unversioned(root, path)


def data_section(stated: dict[str, Any], loaded: Loaded, dataset: Dataset) -> dict[str, Any]:
    """Name the columns as the file does, and pin what new rows must not change."""
    exact = loaded.data.model_dump(mode="json")
    data = {key: value if key == "path" else exact[key] for key, value in stated.items()}
    if "target" in data:
        data["task"] = _by_target({each.name: each.asked_as for each in dataset.targets}, dataset)
        for kind in ("text", "image"):
            names = [
                c.name
                for c in dataset.learnt_columns
                if c.type == kind and c.name in loaded.table.names
            ]
            data |= {kind: names if len(names) > 1 else names[0]} if names else {}
    if positives := {
        each.name: each.classes[1] for each in dataset.targets if each.task == "binary"
    }:
        data["positive"] = _by_target(positives, dataset)
    return data


def _by_target(values: dict[str, Any], dataset: Dataset) -> Any:
    return values if len(dataset.targets) > 1 else values[dataset.targets[0].name]


def write_pipeline(root: Path, lines: list[str]) -> None:
    path = (root / PARAMS).resolve()
    newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
    text = with_pipeline(Document(root).text, lines)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline=newline)
