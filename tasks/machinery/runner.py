"""Running one stage. Both drivers come through here."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.disk import read_json, write_json
from fourfold.core.errors import FourfoldError, SettingError
from fourfold.core.paths import PARAMS, PipelinePaths, local_state

from ..graph import FORECASTING, RESULTS, VERSIONS, inputs_of
from .fingerprint import fingerprints, refresh_pin, source_files
from .machine import describe_machine
from .tracking import log_build
from .visible import as_dvc_sees, mention_new_links
from .waiting import file_lock


def run_stage(root: Path, step: str, name: str = "") -> None:
    """`name` is a pipeline, or for `fetch` a data set. `versions` and `results` have none."""
    if step == VERSIONS:
        refresh_pin(root)
        mention_new_links(root)
    elif step == RESULTS:
        say(closing_table(root))
    elif step == "fetch":
        from ..fetch import fetch

        fetch(root, name)
    else:
        try:
            _run_step(step, PipelinePaths(root, name))
        except SettingError as error:
            from fourfold.params.loading import with_line

            raise with_line(error, root, name) from None
        if step == "export":
            log_build(PipelinePaths(root, name))


def closing_table(root: Path, names: list[str] | None = None) -> str:
    from fourfold.evaluation.results import results_table
    from fourfold.params.document import Document

    names = names or list(Document(root).values().get("pipelines") or {})
    if not names:
        return "There are no pipelines yet. Add one: fourfold add NAME --data PATH --target COLUMN"
    return f"\n{results_table(root, names)}"


def _run_step(step: str, paths: PipelinePaths) -> None:
    # A stage outlives a `dvc repro` that is killed, and DVC's locks don't know of it.
    lock = local_state(paths.root) / "locks" / paths.name
    with file_lock(lock, f"another step of {paths.name}"), _guarded(step, paths):
        with _view_of_the_data(step, paths):
            call_step(step, paths)
        if step == "train":
            write_json(paths.machine, describe_machine())


def call_step(step: str, paths: PipelinePaths) -> None:
    """The step alone, without the locks and checks that DVC's records need."""
    with _cache_of_vectors(step, paths):
        getattr(import_module(f"..{_module_of(step, paths)}", __package__), step)(paths)


def _module_of(step: str, paths: PipelinePaths) -> str:
    is_forecast = step in FORECASTING and read_json(paths.config(step)).get("is_forecast")
    return FORECASTING[step] if is_forecast else step


def _data_path(paths: PipelinePaths) -> str:
    return read_json(paths.config("ingest"))["data"]["path"]


def _view_of_the_data(step: str, paths: PipelinePaths) -> AbstractContextManager[None]:
    if step == "configure":
        return nullcontext()
    data = paths.root / (written := _data_path(paths))
    reads_data = data in inputs_of(step, paths, written)
    return as_dvc_sees(paths.root, data) if reads_data else nullcontext()


def _cache_of_vectors(step: str, paths: PipelinePaths) -> AbstractContextManager[None]:
    if step == "configure":
        return nullcontext()
    from fourfold.pretrained.store import vectors_kept_in

    # A queued experiment runs in a copy of the project, and DVC names the original.
    home = Path(os.environ.get("DVC_ROOT", paths.root))
    is_copy = paths.root.resolve().is_relative_to(home.resolve() / ".dvc")
    return vectors_kept_in(local_state(home if is_copy else paths.root) / "vectors")


@contextmanager
def _guarded(step: str, paths: PipelinePaths) -> Iterator[None]:
    """Fail if an input changes: DVC hashes inputs after a stage, and would trust its output."""
    if step == "configure":
        inputs = [paths.root / PARAMS, *source_files().values()]
    elif not paths.config(step).exists():
        raise FourfoldError(f"Configure the pipeline first: dvc repro {step}@{paths.name}")
    else:
        inputs = inputs_of(step, paths, _data_path(paths))
        _check_code(step, paths)
    before = _stamps(inputs)
    try:
        yield
    except Exception:
        # A half-saved input is the likelier cause of any error.
        _check_unchanged(step, paths, inputs, before)
        raise
    _check_unchanged(step, paths, inputs, before)
    if step != "configure":
        _check_code(step, paths)


def _stamps(inputs: list[Path]) -> dict[Path, tuple[int, ...]]:
    files = [
        Path(folder, name) for top in inputs for folder, _, names in os.walk(top) for name in names
    ]
    stats = {path: path.stat() for path in (*inputs, *files) if path.is_file()}
    return {path: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}


def _check_unchanged(
    step: str, paths: PipelinePaths, inputs: list[Path], before: dict[Path, tuple[int, ...]]
) -> None:
    if changed := before.items() ^ _stamps(inputs).items():
        path = os.path.relpath(min(changed)[0], paths.root)
        raise FourfoldError(
            f"{path} changed while {step}@{paths.name} was reading it, so nothing was recorded. "
            "Run again."
        )


def _check_code(step: str, paths: PipelinePaths) -> None:
    config = read_json(paths.config(step))
    installed = fingerprints(paths.root)[_module_of(step, paths)]
    if any(config.get(key) != value for key, value in installed.items()):
        refresh_pin(paths.root)
        raise FourfoldError(
            f"Fourfold or a library that {step}@{paths.name} uses has changed since the pipeline "
            "was configured, so nothing was recorded. Run again to rebuild with what is installed."
        )
