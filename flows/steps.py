"""Plain functions as named Prefect tasks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed

from fourfold.core.console import say
from fourfold.core.errors import PassingError

from ..tasks.machinery.runner import run_stage
from ..tasks.machinery.versioning import Stage

T = TypeVar("T")

_RETRY_DELAYS = [2.0, 10.0, 30.0]


def _may_pass(_task: Any, _run: Any, state: State[Any]) -> bool:
    if is_passing := isinstance(state.data, PassingError):
        say(str(state.data))
    return is_passing


def as_task[T](name: str, work: Callable[[], T]) -> T:
    """Run `work` as a task run called `name`, such as `train@ann`. DVC is the only cache."""

    @task(
        name=name.partition("@")[0],
        task_run_name=name.replace("{", "{{").replace("}", "}}"),
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(_RETRY_DELAYS),
        retry_delay_seconds=_RETRY_DELAYS,
        retry_condition_fn=_may_pass,
    )
    def step() -> T:
        return work()

    return step()


def _announced(root: Path, *words: str) -> None:
    say(f"Running {'@'.join(words)}")
    run_stage(root, *words)


def _reproduce(stage: Stage, force: bool) -> State[Any] | None:
    outcome = stage.reproduce(_announced, force=force)
    if outcome == "restored from the cache":
        say(f"Restored {stage.name} from the cache")
    return None if outcome == "done" else Completed(name="Cached", message=outcome)


def reproduce(stage: Stage, *, force: bool) -> None:
    as_task(stage.name, partial(_reproduce, stage, force))


def publish(kind: str, name: str, markdown: str) -> None:
    """Attach a page to the run. A key takes only lower-case letters, digits and dashes."""
    key = f"{kind}-{name}".lower().replace("_", "-")
    create_markdown_artifact(markdown, key=key, description=f"{kind.capitalize()} for `{name}`")
