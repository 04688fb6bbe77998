"""The `tune` step of any pipeline, once it has said how to make its folds."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from fourfold.core.console import say
from fourfold.core.disk import digest, read_json, write_json, write_text
from fourfold.core.paths import PipelinePaths
from fourfold.data.effects import check_search
from fourfold.params.candidates import Candidate, apply_candidate
from fourfold.params.model import ModelSettings, NetworkSettings
from fourfold.params.train import TrainSettings
from fourfold.params.tune import TuneSettings

from .step import read_section

if TYPE_CHECKING:
    from fourfold.training.search.folds import FoldSource
    from fourfold.training.search.workers import Workers

MakeFolds = Callable[[TuneSettings, Path], "FoldSource"]  # in a scratch folder


def stated_settings(paths: PipelinePaths) -> tuple[NetworkSettings, TrainSettings, TuneSettings]:
    return (
        read_section(paths, "tune", "model", ModelSettings),
        read_section(paths, "tune", "train", TrainSettings),
        read_section(paths, "tune", "tune", TuneSettings),
    )


def settle_settings(paths: PipelinePaths, folds: MakeFolds) -> None:
    model, train, settings = stated_settings(paths)
    check_search(settings)
    if settings.is_search:
        model, train = apply_candidate(model, train, _search(paths, folds))
    else:
        write_text(paths.trials, "rank,mean,deviation,parameters,status\n")
        write_json(paths.search / "summary.json", {})
    write_json(paths.tuned, {"model": model.model_dump(), "train": train.model_dump()})


def _search(paths: PipelinePaths, make_folds: MakeFolds) -> Candidate:
    from fourfold.training.search.results import describe, save_results
    from fourfold.training.search.search import Search

    (model, train, settings), scratch = stated_settings(paths), paths.scratch / "folds"
    shutil.rmtree(scratch, ignore_errors=True)
    folds = make_folds(settings, scratch)
    store = paths.scratch / "trials" / _context(paths, settings)
    for old in store.parent.glob("*"):
        if old != store:
            shutil.rmtree(old)
    search = Search(model, train, folds, store)
    try:
        with _workers(paths) as workers:
            search.run(workers)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    save_results(search, settings, paths.trials, paths.search)
    say(describe(search))
    return search.winner().candidate


def _context(paths: PipelinePaths, settings: TuneSettings) -> str:
    """All that shapes a trial besides its own settings: the data, the folds and the code."""
    config = read_json(paths.config("tune"))
    rest = {key: value for key, value in config.items() if key not in ("model", "train", "tune")}
    context = [
        rest,
        settings.folds,
        settings.seed,
        digest(paths.ingested, paths.split, paths.pretrained),
    ]
    return hashlib.sha256(json.dumps(context).encode()).hexdigest()[:16]


@contextmanager
def _workers(paths: PipelinePaths) -> Iterator[Workers]:
    from fourfold.params.loading import dask_scheduler
    from fourfold.training.search.workers import dask_workers, local_workers

    from .cluster import dask_client

    if address := dask_scheduler(paths.root):
        with dask_client(address) as client:
            yield dask_workers(client)
    else:
        with local_workers() as workers:
            yield workers
