"""A server on this machine is reached directly, and all else through the user's proxy."""

import os
from urllib.request import getproxies, proxy_bypass

import pytest
from fourfold.flows.proxy import bypass_proxy_if_local
from projects import editing_params, shell
from proxies import behind_a_proxy, without_proxies

from fourfold.core.errors import FourfoldError


@pytest.fixture
def environ(monkeypatch):
    monkeypatch.setattr(os, "environ", without_proxies(os.environ))
    return os.environ


def test_only_a_remote_server_is_asked_through_the_proxy(project):
    with editing_params(project) as params:
        params["pipelines"]["table"]["evaluate"] = {"threshold": 0.9}
    with behind_a_proxy() as (env, heard):
        assert "Running evaluate@table" in shell(project, "fourfold run", env=env)
        assert heard == []

        env["PREFECT_API_URL"] = "http://prefect.invalid/api"
        assert "status 403" in shell(project, "fourfold run", env=env, status=1)
        assert heard[0].startswith(b"GET http://prefect.invalid/api/")


@pytest.mark.parametrize("server", ["127.0.0.1:4200", "localhost:4200", "[::1]:4200"])
@pytest.mark.parametrize("spelling", ["no_proxy", "NO_PROXY"])
def test_the_users_own_settings_stay(environ, server, spelling):
    environ |= {"HTTP_PROXY": "http://proxy.invalid", spelling: "intranet.invalid"}
    bypass_proxy_if_local(f"http://{server}/api")
    assert proxy_bypass(server.replace("[", "").replace("]", ""))  # as websockets asks
    assert proxy_bypass("intranet.invalid")
    assert not proxy_bypass("data.invalid")
    assert not proxy_bypass("127.0.0.1:8000")
    assert getproxies()["http"] == "http://proxy.invalid"


def test_a_proxy_that_prefect_cannot_use_is_refused_in_words(environ):
    environ["all_proxy"] = "socks4://proxy.invalid"
    with pytest.raises(FourfoldError, match="all_proxy"):
        bypass_proxy_if_local("http://127.0.0.1:4200")
