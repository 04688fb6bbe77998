"""Settle the `model` and `train` settings: the user's own, or the winner of a search."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fourfold.core.console import say
from fourfold.core.disk import digest, read_json, write_json, write_text
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.effects import check_network
from fourfold.data.splitting import Split
from fourfold.params.candidates import Candidate, apply_candidate
from fourfold.params.model import ModelSettings, NetworkSettings
from fourfold.params.train import TrainSettings
from fourfold.params.tune import TuneSettings

from .machinery.step import read_section

if TYPE_CHECKING:
    from fourfold.training.search.workers import Workers


def tune(paths: PipelinePaths) -> None:
    model = read_section(paths, "tune", "model", ModelSettings)
    train = read_section(paths, "tune", "train", TrainSettings)
    settings = read_section(paths, "tune", "tune", TuneSettings)
    held_out = len(Split.open(paths.split).validation)
    holds_out = held_out or (train.folds > 1 if train.folds else model.is_blended)
    check_network(model, train, settings, Dataset.open(paths.ingested), holds_out)
    if settings.is_search:
        model, train = apply_candidate(model, train, _search(paths, model, train, settings))
    else:
        write_text(paths.trials, "rank,mean,deviation,parameters,status\n")
        write_json(paths.search / "summary.json", {})
    write_json(paths.tuned, {"model": model.model_dump(), "train": train.model_dump()})


def _search(
    paths: PipelinePaths, model: NetworkSettings, train: TrainSettings, settings: TuneSettings
) -> Candidate:
    from fourfold.params.encode import EncodePlan
    from fourfold.params.split import SplitSettings
    from fourfold.training.search.folds import Folds
    from fourfold.training.search.results import describe, save_results
    from fourfold.training.search.search import Search

    from .machinery.encoders import with_encoders

    scratch = paths.scratch / "folds"
    shutil.rmtree(scratch, ignore_errors=True)
    dataset, rows = Dataset.open(paths.ingested), Split.open(paths.split).train
    plan = read_section(paths, "tune", "encode", EncodePlan)
    plan, embedders = with_encoders(paths, dataset, plan, searched=rows)
    folds = Folds(
        dataset,
        rows,
        read_section(paths, "tune", "split", SplitSettings),
        plan,
        settings,
        scratch,
        embedders,
    )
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
def _workers(paths: PipelinePaths) -> Iterator["Workers"]:
    from fourfold.params.loading import dask_scheduler
    from fourfold.training.search.workers import dask_workers, local_workers

    from .machinery.cluster import dask_client

    if address := dask_scheduler(paths.root):
        with dask_client(address) as client:
            yield dask_workers(client)
    else:
        with local_workers() as workers:
            yield workers
