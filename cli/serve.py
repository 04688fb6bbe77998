"""`fourfold serve`: answer predictions over HTTP."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import find_root
from fourfold.releases.locate import MODEL_HELP, locate

_MOST_WORKERS = 256


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port (8000)")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="any address but loopback needs a token in FOURFOLD_TOKEN (127.0.0.1)",
    )
    parser.add_argument(
        "--workers", type=int, default=1, help="processes that answer; up to one a core helps (1)"
    )


def run(arguments: Namespace) -> None:
    from fourfold.releases.locate import load
    from fourfold.serving.access import TOKEN_VARIABLE, check_exposure, listen
    from fourfold.serving.running import Serving

    model, host, workers = arguments.model, arguments.host, arguments.workers
    if not 1 <= workers <= _MOST_WORKERS:
        raise FourfoldError(f"--workers is {workers}, but must be from 1 to {_MOST_WORKERS}.")
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    check_exposure(host, token)
    loaded = load(bundle := locate(model))
    name, _, which = model.partition("@")
    is_followed = which == "released" and bundle != Path(model).expanduser()
    serving = Serving(bundle, (find_root(), name) if is_followed else None, token, workers)
    # uvicorn raises a Ctrl-C again once the open requests are answered.
    with listen(host, arguments.port) as listener, suppress(KeyboardInterrupt):
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        manual = "" if token else f" Try it at {url}/docs"
        line = f"Serving {model} (model {loaded.manifest.id}) at {url}/predict. Ctrl-C stops."
        serving.run(loaded, listener, partial(say, line + manual))
