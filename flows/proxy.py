"""Keeping a server on this machine, and so its password, away from the user's proxy."""

import os
from contextlib import suppress
from ipaddress import ip_address
from urllib.request import getproxies

import httpx

from fourfold.core.errors import FourfoldError


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host.rpartition(".")[2] == "localhost"


def bypass_proxy_if_local(address: str) -> None:
    """Prefect's clients, here and in child processes, take this from the environment alone."""
    url, proxies = httpx.URL(address), getproxies()
    exempt = proxies.pop("no", "")
    if not proxies or exempt == "*":
        return
    if _is_local(url.host):
        server = url.host if ":" in url.host else url.netloc.decode()  # IPv6 takes no port here
        proxies["no"] = ",".join(filter(None, dict.fromkeys([*exempt.split(","), server])))
    for scheme, value in proxies.items():
        # Lower case wins over upper case, and any one variable hides the system's settings.
        # GNOME writes `socks://`, which httpx refuses even where it needs no proxy.
        os.environ[f"{scheme}_proxy"] = value.replace("socks://", "socks5://")
    try:
        httpx.Client(verify=False).close()
    except ValueError, httpx.InvalidURL:
        raise FourfoldError(
            "Prefect can't read the proxy settings. Check http_proxy, https_proxy, all_proxy and "
            "no_proxy, in either case. A proxy starts with http://, https:// or socks5://."
        ) from None
