"""The encoders that the `embed` step made, for the steps that follow it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from fourfold.core.console import say
from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.vectors import Embeddable
from fourfold.params.encode import EncodePlan
from fourfold.pretrained.embedder import Embedder
from fourfold.pretrained.filling import fill
from fourfold.pretrained.folders import Embedders, opened

from .cluster import dask_client

# A search scores folds of the training rows, which a fine-tuned encoder has learnt.
SEARCH_FOLDER = "frozen"


def with_encoders(
    paths: PipelinePaths, dataset: Dataset, plan: EncodePlan, searched: np.ndarray | None = None
) -> tuple[EncodePlan, Embedders]:
    """The plan without needless towers, and the encoders. `searched` are a search's rows."""
    if not plan.vectors:
        return plan, {}
    made = read_json(paths.pretrained / "encoders.json")
    embedders = opened(made["encoders"], paths.processed.joinpath)
    if searched is not None and SEARCH_FOLDER in made:
        embedders = opened(made[SEARCH_FOLDER], (paths.pretrained / SEARCH_FOLDER).joinpath)
    for embedder in embedders.values():  # the cache is no output, so it may have gone
        rows = np.arange(len(dataset)) if searched is None else searched
        embed_all(paths, dataset, embedder, rows)
    inputs = {"text": "sequences", "image": "pixels"}
    return plan.model_copy(update={inputs[kind]: False for kind in made["towerless"]}), embedders


def embed_all(paths: PipelinePaths, dataset: Dataset, embedder: Embedder, rows: np.ndarray) -> None:
    cells = Embeddable(dataset, embedder.about.kind, rows)
    if new := fill(embedder, cells.blocks(), len(cells), partial(_cluster, paths)):
        rest = " The others were cached or blank." * (new < len(cells))
        say(f"Embedded {new:,} of {len(cells):,} {cells.kind}s.{rest}")


@contextmanager
def _cluster(paths: PipelinePaths) -> Iterator[Any]:
    from fourfold.params.loading import dask_scheduler

    if not (address := dask_scheduler(paths.root)):
        yield None
        return
    with dask_client(address) as client:
        yield client
