"""A web page whose own name has been pointed at this machine can't use the model's page."""

import httpx
from served import running
from test_page import wait_for


def test_the_page_answers_under_its_own_names_only(bundles):
    def status(url, host):
        handshake = {
            "Host": host,
            "Origin": f"http://{host}",
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "A" * 22 + "==",
        }
        with httpx.stream(
            "GET", f"{url}/_stcore/stream", headers=handshake, trust_env=False
        ) as got:
            return got.status_code

    with running("app", bundles["table"]) as url:
        wait_for(url)
        assert (status(url, "localhost"), status(url, "page.invalid")) == (101, 403)
