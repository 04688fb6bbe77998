"""Read a pipeline's data again from where `fourfold add` got it."""

from pathlib import Path

from fourfold.core.console import say
from fourfold.core.disk import digest
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.params.loading import chosen_pipelines, load_params
from fourfold.params.pipeline import Pipeline

from ..configure import step_configs
from ..machinery import snapshots
from ..machinery.fetching import image_side
from ..machinery.fingerprint import refresh_pin
from ..machinery.trial import keep_trial


def snapshots_of(paths: PipelinePaths) -> list[Path]:
    return snapshots.snapshots_at(paths.root, paths.root / _pipeline(paths).data.path)


def refresh(paths: PipelinePaths, snapshot: Path) -> None:
    """Replace a snapshot, but only with data that the pipeline can ingest."""
    root, written = paths.root, snapshot.relative_to(paths.root).as_posix()
    origin = snapshots.origin_of_snapshot(root, snapshot)
    if snapshots.is_current(root, snapshot, origin):
        say(f"{written} is up to date with {origin.public}.")
        return
    with snapshots.drafted(root, origin, paths.name) as draft:
        is_new = digest(draft.path) != digest(snapshot)
        if is_new and snapshots.is_edited(root, snapshot):
            raise FourfoldError(
                f"{written} was changed here, so it is not refreshed from {origin.public}. "
                f"Move it away, or give up the change with `dvc checkout --force {written}.dvc`."
            )
        try:
            if is_new:
                _try_ingesting(paths, snapshot, draft.path)
        except FourfoldError as error:
            raise FourfoldError(
                f"{written} stays as it was, since the new data from {origin.public} can't be "
                f"used: {str(error).replace(str(draft.path), written)}"
            ) from None
        snapshots.replace_snapshot(root, snapshot, draft)
    say(f"{written} is {'refreshed from' if is_new else 'up to date with'} {origin.public}.")


def _pipeline(paths: PipelinePaths) -> Pipeline:
    params = load_params(paths.root)
    chosen_pipelines(params, [paths.name])
    return params.pipelines[paths.name]


def _try_ingesting(paths: PipelinePaths, snapshot: Path, draft: Path) -> None:
    from fourfold.data.ingestion import ingest
    from fourfold.forecasting.ingestion import ingest_series, load_series

    pipeline = _pipeline(paths)
    read = paths.root / pipeline.data.path
    path = draft / read.relative_to(snapshot) if read.is_relative_to(snapshot) else draft
    data = pipeline.data.model_copy(update={"path": str(path)})
    folder = draft.parents[1] / "ingested"
    if pipeline.forecast:
        ingest_series(load_series(paths.root, data, pipeline.forecast), pipeline.forecast, folder)
    else:
        side = image_side(paths.root, pipeline.model.encoders.get("image"))
        ingest(paths.root, data, pipeline.model.needs, pipeline.split.named_columns(), folder, side)
    refresh_pin(paths.root)
    keep_trial(paths, folder, path, step_configs(paths.root, pipeline)["ingest"])
