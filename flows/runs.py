"""Ending the runs that were killed, which a server would show as Running for ever."""

from collections import deque
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed
from zc.lockfile import LockError, LockFile

from fourfold.core.disk import replacing
from fourfold.core.paths import local_state

UNDER_WAY = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]

# A run reports its end after its function returns, so its lock must outlast that.
_held: deque[LockFile] = deque(maxlen=64)


def _marks(root: Path) -> Path:
    return local_state(root) / "runs"


def mark_run(root: Path) -> None:
    """Lock a file named after the current flow run. The system frees it however the run ends."""
    with replacing(_marks(root) / str(flow_run.id)) as draft:
        _held.append(LockFile(draft))
    end_killed_runs(root)


def end_killed_runs(root: Path, unmarked: Iterable[UUID] = ()) -> None:
    """`unmarked` are runs of this project that may have died before they made a mark."""
    folder = _marks(root)
    folder.mkdir(parents=True, exist_ok=True)
    with get_client(sync_client=True) as client:
        for mark in {*folder.glob("[0-9a-f]*"), *(folder / str(each) for each in unmarked)}:
            # The run is alive, or another server has it.
            with suppress(LockError, ObjectNotFound), closing(LockFile(mark)):
                _end(client, UUID(mark.name))
                mark.unlink(missing_ok=True)


def _end(client: SyncPrefectClient, run: UUID) -> None:
    state = client.read_flow_run(run).state_type
    if state == StateType.COMPLETED:
        return
    crashed = Crashed(message="Its process ended before it could report.")
    if state in UNDER_WAY:
        client.set_flow_run_state(run, crashed, force=True)
    of_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[run]))
    types = filters.TaskRunFilterStateType(any_=UNDER_WAY)
    under_way = filters.TaskRunFilter(state=filters.TaskRunFilterState(type=types))
    for task in client.read_task_runs(flow_run_filter=of_run, task_run_filter=under_way):
        client.set_task_run_state(task.id, crashed, force=True)
