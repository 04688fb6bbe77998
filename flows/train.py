"""The Prefect driver: what `dvc repro` does, in one process."""

from pathlib import Path

from prefect import flow

from fourfold.core.console import say
from fourfold.core.paths import PipelinePaths
from fourfold.evaluation.results import summary_markdown
from fourfold.params.loading import chosen_pipelines, load_params

from ..tasks.graph import RESULTS
from ..tasks.machinery.lock import project_lock
from ..tasks.machinery.runner import closing_table
from ..tasks.machinery.versioning import stages_of
from .logs import log_to_prefect
from .runs import mark_run
from .steps import publish, reproduce


@flow(name="train", persist_result=False)
def train_flow(root: str, names: list[str] | None = None, force: bool = False) -> None:
    """Bring these pipelines up to date, or all of them."""
    project = Path(root).resolve()
    mark_run(project)
    with log_to_prefect(), project_lock(project):
        build(project, names or [], force=force)


def build(root: Path, names: list[str], *, force: bool = False) -> None:
    chosen = chosen_pipelines(load_params(root), names)
    with stages_of(root, names) as stages:
        for stage in stages:
            if stage.name == RESULTS:
                stage.reproduce(lambda *_: None)  # the table follows, even if nothing has changed
            else:
                reproduce(stage, force=force)
    say(closing_table(root, chosen))
    for name in chosen:
        publish("results", name, summary_markdown(PipelinePaths(root, name)))
