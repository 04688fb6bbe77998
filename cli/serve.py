"""`fourfold serve`: answer predictions over HTTP."""

import os
import threading
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.paths import find_root
from fourfold.releases.locate import MODEL_HELP, locate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port (8000)")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="any address but loopback needs a token in FOURFOLD_TOKEN (127.0.0.1)",
    )


def run(arguments: Namespace) -> None:
    import uvicorn

    from fourfold.releases.locate import load
    from fourfold.serving.access import TOKEN_VARIABLE, check_exposure, listen
    from fourfold.serving.service import Service

    model, host = arguments.model, arguments.host
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    check_exposure(host, token)
    bundle = locate(model)
    service = Service(load(bundle), token=token)
    config = uvicorn.Config(
        service,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=75,  # longer than load balancers keep an idle connection
        timeout_graceful_shutdown=30,
    )
    stop = threading.Event()
    with listen(host, arguments.port) as listener:
        name, _, which = model.partition("@")
        if which == "released" and bundle != Path(model).expanduser():
            threading.Thread(target=service.follow, args=(find_root(), name, stop)).start()
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        manual = "" if token else f" Try it at {url}/docs"
        say(
            f"Serving {model} (model {service.manifest.id}) at {url}/predict. Ctrl-C stops.{manual}"
        )
        try:
            uvicorn.Server(config).run([listener])
        except KeyboardInterrupt:
            pass  # uvicorn raises it again once the open requests are answered
        finally:
            stop.set()
