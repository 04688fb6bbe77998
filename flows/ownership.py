"""Telling this project's deployments from the others on a server, and removing its old ones."""

import hashlib
import os
import re
import secrets
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

from prefect.client.orchestration import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.responses import DeploymentResponse
from ruamel.yaml import YAML

from fourfold.core.console import say
from fourfold.core.disk import write_text
from fourfold.core.paths import find_root, local_state
from fourfold.params.loading import load_params

from .runs import UNDER_WAY, end_killed_runs

T = TypeVar("T")
Names = set[tuple[str, str]]  # entry point, name

_LABEL = re.compile(r"{{\s*project\.label\s*}}")
_SILENCE = timedelta(seconds=30)  # `fourfold schedule` polls every 10


def _folder(root: Path) -> str:
    return re.sub(r"[^\w-]", "-", root.name)


def _token(root: Path) -> str:
    if not (path := local_state(root) / "id").exists():
        write_text(path, secrets.token_hex(4))
    return path.read_text(encoding="utf-8")


def label(root: Path) -> str:
    """The token tells apart the same path on two machines, and the path a copy from its source."""
    return f"{_folder(root)}-{_token(root)}{hashlib.sha256(os.fsencode(root)).hexdigest()[:6]}"


def _pages[T](read: Callable[..., list[T]]) -> Iterator[T]:
    offset = 0
    while page := read(offset=offset):
        yield from page
        offset += len(page)


def _is_ours(deployment: DeploymentResponse, root: Path, is_own_server: bool) -> bool:
    name = deployment.name
    if not str(deployment.entrypoint).startswith("fourfold.flows."):
        return False
    if re.search(r"-[0-9a-f]{14}\b", name):
        # The project's own server goes along when the folder is moved or copied.
        return (_token(root) if is_own_server else label(root)) in name
    # Earlier versions gave no label, so all else must fit.
    if deployment.work_pool_name:
        step = {"prefect.deployments.steps.set_working_directory": {"directory": str(root)}}
        fits = name == "nightly" and deployment.pull_steps == [step]
    else:
        is_here = deployment.parameters.get("root") == str(root)
        fits = is_here and name.startswith(f"{_folder(root)}-")
    if not fits or is_own_server:
        return fits
    polled = None if deployment.paused or deployment.work_pool_name else deployment.last_polled
    is_served_elsewhere = polled is not None and datetime.now(UTC) - polled < _SILENCE
    pipeline = deployment.parameters.get("name")
    return not is_served_elsewhere and pipeline in load_params(root).pipelines


def _remove(deployments: list[DeploymentResponse], *, but: Names) -> None:
    with get_client(sync_client=True) as client:
        for deployment in deployments:
            if (deployment.entrypoint, deployment.name) not in but:
                client.delete_deployment(deployment.id)
                say(f"Removed the old deployment {deployment.name}.")


def _ours(root: Path, *, in_pool: bool, is_own_server: bool = False) -> list[DeploymentResponse]:
    with get_client(sync_client=True) as client:
        return [
            each
            for each in _pages(client.read_deployments)
            if bool(each.work_pool_name) == in_pool and _is_ours(each, root, is_own_server)
        ]


def clear_leftovers(root: Path, kept: Names, *, is_own_server: bool) -> None:
    """End the killed runs, and remove the served deployments that aren't `kept`."""
    ours = _ours(root, in_pool=False, is_own_server=is_own_server)
    ids = {each.id for each in ours}
    state = filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=UNDER_WAY))
    with get_client(sync_client=True) as client:
        read = partial(client.read_flow_runs, flow_run_filter=filters.FlowRunFilter(state=state))
        unmarked = [
            run.id
            for run in _pages(read)
            if run.deployment_id in ids
            or (is_own_server and run.parameters.get("root") == str(root))
        ]
    end_killed_runs(root, unmarked)
    _remove(ours, but=kept)


def prepare_deploy() -> dict[str, str]:
    """The build step of `prefect.yaml`: remove what it no longer lists, and give the label."""
    root = find_root()
    listed = {
        (entry.get("entrypoint"), _LABEL.sub(label(root), str(entry.get("name"))))
        for file in root.glob("prefect*.yaml")
        for entry in (YAML(typ="safe").load(file) or {}).get("deployments") or []
    }
    # Any other placeholder may stand for anything.
    if not any("{{" in str(entry) for entry in listed):
        _remove(_ours(root, in_pool=True), but=listed)
    return {"label": label(root)}
