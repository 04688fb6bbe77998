import os
import shutil
from pathlib import Path

import pytest
from probes import TEXT_ENCODERS

from fourfold.pretrained.hub import HubUnreachable, offer


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder with a tiny encoder of each family, as `publishers.py` saved them."""
    folder = tmp_path_factory.mktemp("encoders")
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "encoders.tar.xz", folder)
    return folder


@pytest.fixture
def hub(monkeypatch):
    """Lets a test, and the commands that it starts, reach the Hugging Face Hub."""
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    try:
        offer(TEXT_ENCODERS[0])
    except HubUnreachable as error:
        stop = pytest.fail if os.environ.get("FOURFOLD_REQUIRE_HUB") else pytest.skip
        stop(f"This test needs huggingface.co: {error}")
