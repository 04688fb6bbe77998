import shutil
from contextlib import ExitStack
from functools import cache

import httpx
import pytest
from served import running

import fourfold


@pytest.fixture(scope="session")
def bundles(trained_project):
    return {path.parent.name: path for path in trained_project.glob("artifacts/*/bundle")}


@pytest.fixture(scope="session")
def model(bundles):
    """The predictor of a family."""
    return cache(lambda family: fourfold.load(bundles[family]))


@pytest.fixture(scope="session")
def server(bundles):
    """A client of a real server for a family, which starts on first use."""
    with ExitStack() as stack:

        @cache
        def client_for(family):
            url = stack.enter_context(running("serve", bundles[family]))
            return stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))

        yield client_for


@pytest.fixture
def table_copy(bundles, tmp_path):
    return shutil.copytree(bundles["table"], tmp_path / "bundle")
