"""Real servers on loopback, and a project to read into."""

import base64
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from projects import wait_for

SECRET = "hunter2-hunter2"


@pytest.fixture(autouse=True)
def loopback_without_a_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def program(name, advice, *folders):
    path = os.pathsep.join(map(str, [os.environ["PATH"], *folders]))
    if not (found := shutil.which(name, path=path)):
        lacking(f"This test needs `{name}`: {advice}")
    return Path(found)


def lacking(reason):
    (pytest.fail if os.environ.get("FOURFOLD_REQUIRE_SERVERS") else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(words, is_ready, **options):
    with subprocess.Popen(list(map(str, words)), **options) as process:
        try:
            wait_for(is_ready, process, 60)
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def postgres():
    """Its URL, with the password."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    tools = program("initdb", "apt-get install postgresql", *debian).resolve().parent
    port = free_port()
    # PostgreSQL refuses to run as root, and no other user can enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(SECRET)
        if user:
            shutil.chown(folder, user)
        setup = "-D data -U ann --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run([tools / "initdb", *setup.split()], cwd=folder, user=user, check=True)
        place = ["-h", "127.0.0.1", "-p", str(port)]
        with running(
            [tools / "postgres", "-D", "data", "-F", "-k", "", *place],
            lambda: subprocess.run([tools / "pg_isready", "-q", *place]).returncode == 0,
            cwd=folder,
            user=user,
        ):
            yield f"postgresql://ann:{SECRET}@127.0.0.1:{port}/postgres"


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """The folder behind s3://shop. The client gets no reason to look for credentials elsewhere."""
    advice = "micromamba install -c conda-forge rclone"
    rclone = program("rclone", advice)
    if b"s3" not in subprocess.run([rclone, "serve", "--help"], capture_output=True).stdout:
        lacking(f"This test needs rclone 1.65 or later: {advice}")
    port = free_port()
    (blank := tmp_path / "blank").touch()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "ACCESS_KEY_ID": "ann",
        "SECRET_ACCESS_KEY": SECRET,
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "EC2_METADATA_DISABLED": "true",
        "DEFAULT_REGION": "us-east-1",
        "CONFIG_FILE": str(blank),
        "SHARED_CREDENTIALS_FILE": str(blank),
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    (folder := tmp_path / "store" / "shop").mkdir(parents=True)

    def answers():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    options = f"--addr 127.0.0.1:{port} --auth-key ann,{SECRET} --dir-cache-time 0s"
    with running([rclone, "--config=", "serve", "s3", folder.parent, *options.split()], answers):
        yield folder


@pytest.fixture
def web():
    """Serves `body` with no ETag, and under /private/ only for the password or the token."""
    site = SimpleNamespace(body=b"", faults=[], secret=SECRET)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fault = site.faults.pop(0) if site.faults else None
            login = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode()
            is_refused = "/private/" in self.path and site.secret not in self.path + login
            self.send_response(403 if is_refused or fault == "refuse" else 200)
            self.send_header("Content-Length", str(len(site.body)))
            self.end_headers()
            self.wfile.write(site.body[: len(site.body) // 2] if fault == "cut" else site.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        site.host = f"127.0.0.1:{server.server_port}"
        yield site
        server.shutdown()
