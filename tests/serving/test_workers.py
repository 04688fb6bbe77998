import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
from served import PEOPLE, assert_same_answers, edit_bundle, fourfold_command, running
from stand_ins import make_release

import fourfold

pytestmark = pytest.mark.xdist_group("workers")


@contextmanager
def server_process(*words, **options):
    before = psutil.Process().children()
    with running("serve", *words, **options) as url:
        [process] = [each for each in psutil.Process().children() if each not in before]
        yield url, process


def ask(url, rows=PEOPLE, query=""):
    """On a new connection, which any worker may take."""
    answer = httpx.post(f"{url}/predict{query}", json={"rows": rows}, trust_env=False, timeout=60)
    return answer.raise_for_status().json()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_quick_requests_pass_slow_ones_and_a_lost_helper_loses_none(table_copy, model):
    with server_process(table_copy) as (url, server), ThreadPoolExecutor(4) as pool:
        expected = ask(url, query="?explain=true")
        [helper] = server.children()
        helper.suspend()
        try:
            slow = pool.submit(ask, url, query="?explain=true")
            for _ in range(10):
                given = ask(url, PEOPLE * 25)["predictions"]
            assert not slow.done()
            assert_same_answers(given, model("table").predict(PEOPLE * 25))
        finally:
            helper.kill()
        assert slow.result() == expected
        # A new helper finds another model there, and the server keeps to its own.
        edit_bundle(table_copy, "decision.json", lambda stored: stored | {"threshold": 0.0})
        assert ask(url, query="?explain=true") == expected


def test_workers_count_together_follow_a_release_and_end_with_the_server(bundles, tmp_path):
    (tmp_path / "params.yaml").touch()
    make_release(tmp_path, bundle=bundles["table"])
    other = shutil.copytree(bundles["table"], tmp_path / "other")
    edit_bundle(other, "decision.json", lambda stored: stored | {"threshold": 0.0})
    with server_process("model@released", "--workers", 2, cwd=tmp_path) as (url, server):
        ask(url)
        family = server.children()
        workers = [each for each in family if "--multiprocessing-fork" in each.cmdline()]

        @contextmanager
        def without(worker):
            worker.suspend()
            try:
                yield
            finally:
                worker.resume()

        for worker in workers:
            with without(worker):
                ask(url)
        assert "fourfold_rows_total 12.0" in httpx.get(f"{url}/metrics", trust_env=False).text
        make_release(tmp_path, bundle=other)
        released = fourfold.load(other).manifest.id
        for worker in workers:
            with without(worker):
                wait_until(lambda: ask(url)["model"]["id"] == released)
        server.send_signal(signal.SIGKILL)
        wait_until(lambda: all(map(is_gone, family)))


def test_a_wrong_number_of_workers_is_explained(bundles):
    assert "must be from 1" in fourfold_command("serve", bundles["table"], "--workers", 0).stderr


def test_the_manual_loads_in_a_browser_that_reaches_only_the_server(server, browser):
    page = browser.new_page()
    page.goto(str(server("table").base_url.join("/docs")))
    page.get_by_text("/predict", exact=True).click()
    assert page.get_by_role("button", name="Try it out").is_enabled()
