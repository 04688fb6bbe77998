"""Starting Streamlit so that nothing leaves the machine."""

from pathlib import Path

from streamlit import net_util
from streamlit.web import bootstrap

from ...core.console import say
from ...model.manifest import MANIFEST
from ...releases.locate import load
from ..access import listen
from .following import FOLLOWERS, Follower

UPLOAD_MEGABYTES = 200
_HOST = "127.0.0.1"

# These win over a user's config.toml and environment.
_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.disableDataExport": True,  # a table's own icon would save only what it shows
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "runner.magicEnabled": False,
    "server.address": _HOST,
    "server.allowedHosts": [_HOST, "localhost"],
    "server.enableCORS": True,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": UPLOAD_MEGABYTES,
    "theme.primaryColor": "#2563eb",
}


def launch(name: str, port: int) -> None:
    """`name` is a bundle's path, or a model's name in the project."""
    if Path(name, MANIFEST).is_file():  # the working folder itself may be replaced
        name = str(Path(name).absolute())
    FOLLOWERS[name] = Follower(name, load(name))
    with listen(_HOST, port) as probe:
        port = probe.getsockname()[1]
    # To judge a page from another origin, Streamlit asks an outside service for this machine's
    # address, and no option stops it. On loopback the answer is known.
    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: _HOST)
    options = {**_OPTIONS, "server.port": port}
    bootstrap.load_config_options(options)
    say(f"Open http://{_HOST}:{port} to try the model. Ctrl-C stops.")
    script = Path(__file__).with_name("script.py")
    bootstrap.run(str(script), False, [name], options)
