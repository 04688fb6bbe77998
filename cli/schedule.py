"""`fourfold schedule`: serve the schedules in `params.yaml` until stopped."""

import os
import signal
from argparse import ArgumentParser, Namespace
from contextlib import chdir

from fourfold.console import say
from fourfold.errors import FourfoldError
from fourfold.files import write_text
from fourfold.paths import PARAMS, find_root


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=int,
        default=4200,
        help="for the Prefect server that starts when PREFECT_API_URL isn't set (default: 4200)",
    )


def run(arguments: Namespace) -> None:
    from fourfold.params.loading import chosen_pipelines, load_params

    root = find_root()
    params = load_params(root)
    if not params.schedules:
        raise FourfoldError(
            f"{PARAMS} has no schedules. To retrain at 02:00 each night, add:\n\n"
            "schedules:\n"
            f'  nightly: {{retrain: {chosen_pipelines(params, [])[0]}, cron: "0 2 * * *"}}'
        )
    for schedule in params.schedules.values():
        # What arrives there is the user's data, so keep it from git.
        if schedule.inputs and not (root / schedule.inputs).exists():
            write_text(root / schedule.inputs / ".gitignore", "*\n")
    os.environ.setdefault(
        "PREFECT_LOGGING_HANDLERS_CONSOLE_CLASS", "fourfold.flows.console.Console"
    )
    from ..flows.api import prefect_api

    # A service manager stops it as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with chdir(root), prefect_api(root, port=arguments.port) as server:
        from ..flows.deployments import serve_schedules

        for name, schedule in params.schedules.items():
            job = "retrain" if schedule.retrain else f"score {schedule.inputs} with"
            when = f"at '{schedule.cron}'" if schedule.cron else f"every {schedule.every}"
            say(f"{name}: {job} {schedule.pipeline} {when} ({schedule.timezone})")
        if server:
            say(f"Prefect UI: {server.url}\nPassword:   {server.password}")
        say("Stop with Ctrl-C.")
        serve_schedules(root, params.schedules)
