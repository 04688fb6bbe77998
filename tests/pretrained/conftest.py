import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder with a tiny encoder of each family, as `publishers.py` saved them."""
    folder = tmp_path_factory.mktemp("encoders")
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "encoders.tar.xz", folder)
    return folder
