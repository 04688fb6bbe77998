"""A proxy on loopback that records what it is sent, and passes nothing on."""

import os
import socketserver
import threading
from contextlib import contextmanager


class _Recorder(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.heard.append(self.request.recv(65536))
        self.request.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


def without_proxies(env):
    return {name: value for name, value in env.items() if not name.lower().endswith("_proxy")}


@contextmanager
def behind_a_proxy(env=os.environ):
    """Yields an environment that names it in several spellings, and the requests that it got."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Recorder) as server:
        server.heard, address = [], f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        names = ("http_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ws_proxy")
        settings = dict.fromkeys(names, f"http://{address}")
        settings |= {"ALL_PROXY": f"socks://{address}/", "NO_PROXY": "intranet.invalid"}
        try:
            yield without_proxies(env) | settings, server.heard
        finally:
            server.shutdown()
