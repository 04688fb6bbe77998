"""Predict new files with the release, report drift and the live score, and perhaps retrain."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.events import emit_event
from prefect.states import Completed

from fourfold.core.console import say
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.params.loading import dask_scheduler
from fourfold.releases.arrivals import Inbox
from fourfold.releases.scoring import Scored, score_parcel

from ..tasks.commands.live import follow_labels
from ..tasks.commands.score import (
    Delivery,
    Elsewhere,
    drift_markdown,
    new_batches,
    open_inbox,
    score,
)
from ..tasks.machinery.cluster import dask_client
from .logs import log_to_prefect
from .retrain import retrain_flow
from .runs import mark_run
from .steps import as_task, publish

_MOST_AT_ONCE = 16


@flow(name="score", flow_run_name="score {name}", persist_result=False)
def score_flow(
    root: str,
    name: str,
    inputs: str,
    outputs: str | None = None,
    retrain_on_drift: bool = False,
    format: str = "csv",
    key: str | list[str] | None = None,
    labels: str | None = None,
    retrain_on_fall: bool = False,
) -> State[Any]:
    """Predict each new file in `inputs` once. A file that can't be read holds up no other."""
    paths = PipelinePaths(Path(root).resolve(), name)
    mark_run(paths.root)
    key = [key] if isinstance(key, str) else key or []
    with log_to_prefect():
        with open_inbox(paths, inputs, outputs, format, labels) as inbox:
            found = as_task("find new files", partial(new_batches, paths, inbox, key))
            if not found:
                say(f"There are no new files in {inputs}.")
            batches = [each for each in found if not each.is_of_labels]
            results, failures = _score_all(paths, inbox, batches) if batches else ({}, [])
            delivered = [each.files[0] for each in found if each.is_of_labels]
            live = as_task("live score", partial(follow_labels, paths, inbox, key, delivered))
        if results:
            publish("drift", name, drift_markdown(results))
        if live.markdown:
            publish("live", name, live.markdown)
        if live.has_fallen:
            _raise_alarm(name)
        has_drifted = any(scored.has_drifted for scored in results.values())
        if (retrain_on_drift and has_drifted) or (retrain_on_fall and live.has_fallen):
            retrain_flow(root, name)
    if failures := failures + live.failures:
        raise FourfoldError("\n".join(["These files were not scored:", *failures]))
    findings = {
        "ScoreFell": live.has_fallen,
        "Drifted": has_drifted,
        "Scored": found or live.markdown,
        "NothingNew": True,
    }
    return Completed(name=next(state for state, holds in findings.items() if holds))


def _raise_alarm(name: str) -> None:
    """An event, on which one of Prefect's automations can send a message."""
    emit_event("fourfold.live-score.fallen", {"prefect.resource.id": f"fourfold.pipeline.{name}"})


def _score_all(
    paths: PipelinePaths, inbox: Inbox, batches: list[Delivery]
) -> tuple[dict[str, Scored], list[str]]:
    results, failures = {}, []
    with (
        _workers(dask_scheduler(paths.root)) as (elsewhere, count),
        ThreadPoolExecutor(count) as pool,
    ):

        def start(batch: Delivery) -> tuple[Delivery, Future[Scored]]:
            work = partial(score, inbox, batch, elsewhere)
            return batch, pool.submit(copy_context().run, as_task, f"score@{batch.title}", work)

        runs = deque(map(start, batches))
        try:
            while runs:
                batch, run = runs.popleft()
                try:
                    results[batch.title] = run.result()
                except (FourfoldError, OSError) as error:
                    runs.extend(map(start, halves := batch.halves()))
                    if not halves:
                        is_named = str(error).startswith(batch.title)
                        failures.append(str(error) if is_named else f"{batch.title}: {error}")
        finally:
            pool.shutdown(cancel_futures=True)
    return results, failures


@contextmanager
def _workers(scheduler: str | None) -> Iterator[tuple[Elsewhere | None, int]]:
    """Workers run a plain function, so they need neither this disk nor the Prefect server."""
    if scheduler is None:
        yield None, 1
        return
    with dask_client(scheduler) as client:
        count = min(sum(client.nthreads().values()), _MOST_AT_ONCE)
        yield (lambda parcel: client.submit(score_parcel, parcel, pure=False).result()), count
