"""`fourfold schedule`: serve the schedules in `params.yaml` until stopped."""

import os
import signal
from argparse import ArgumentParser, Namespace
from contextlib import chdir, closing
from pathlib import Path

from zc.lockfile import LockError, LockFile

from fourfold.core.console import say
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PARAMS, PipelinePaths, find_root, local_state
from fourfold.params.loading import chosen_pipelines, load_params
from fourfold.params.schedules import Schedule


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=int,
        default=4200,
        help="for the Prefect server that starts when PREFECT_API_URL isn't set (default: 4200)",
    )


def run(arguments: Namespace) -> None:
    root = find_root()
    params = load_params(root)
    # A team's server may still hold the last schedule that was removed.
    if params.schedules or os.environ.get("PREFECT_API_URL"):
        _serve(root, params.schedules, arguments.port)
    if not params.schedules:
        raise FourfoldError(
            f"{PARAMS} has no schedules. To retrain at 02:00 each night, add:\n\n"
            "schedules:\n"
            f'  nightly: {{retrain: {chosen_pipelines(params, [])[0]}, cron: "0 2 * * *"}}'
        )


def _only_scheduler(root: Path) -> LockFile:
    """A second one would pause the first one's deployments when it stops."""
    local_state(root).mkdir(parents=True, exist_ok=True)
    try:
        return LockFile(local_state(root) / "schedule.lock")
    except LockError:
        raise FourfoldError("`fourfold schedule` is already running here. Stop it first.") from None


def _serve(root: Path, schedules: dict[str, Schedule], port: int) -> None:
    os.environ.setdefault(
        "PREFECT_LOGGING_HANDLERS_CONSOLE_CLASS", "fourfold.flows.console.Console"
    )
    from ..flows.api import prefect_api
    from ..flows.clocks import check_clocks
    from ..tasks.commands.score import prepare_inbox

    check_clocks(root, schedules)
    for schedule in schedules.values():
        if schedule.inputs:
            paths = PipelinePaths(root, schedule.pipeline)
            prepare_inbox(paths, schedule.inputs, schedule.outputs, schedule.labels)
    # A service manager stops it as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with chdir(root), prefect_api(root, port=port) as server, closing(_only_scheduler(root)):
        from ..flows.deployments import serve_schedules

        for name, schedule in schedules.items():
            job = "retrain" if schedule.retrain else f"score {schedule.inputs} with"
            when = f"at '{schedule.cron}'" if schedule.cron else f"every {schedule.every}"
            say(f"{name}: {job} {schedule.pipeline} {when} ({schedule.timezone})")
        if server:
            say(f"Prefect UI: {server.url}\nPassword:   {server.password}")
        if schedules:
            say("Stop with Ctrl-C.")
        serve_schedules(root, schedules, is_own_server=server is not None)
