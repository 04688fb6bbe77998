"""`make test-lowest` tries the floors. This keeps out the versions that are known to fail."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

NEWEST_THAT_FAILS = {
    "chardet": "7.7.0",  # confuses character sets that look alike
    "duckdb": "1.4.3",  # fails on Parquet
    "numpy": "2.1.3",  # breaks the export to LiteRT
    "onnxruntime": "1.25.1",  # gives a simple recurrent network other answers than Keras
    "openpyxl": "3.1.4",  # pandas refuses it
    "pillow": "11.2.1",  # has no AVIF
    "python-calamine": "0.11.0",  # can't load merged cells on request
    "ruamel.yaml": "0.18.17",  # brings a C parser, whose errors are worded otherwise
    "streamlit": "1.60.0",  # has no `server.allowedHosts`
}


@pytest.mark.parametrize(("name", "version"), NEWEST_THAT_FAILS.items())
def test_a_version_that_fails_cannot_be_installed(name, version):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    needs = map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["app"]])
    assert version not in {each.name: each.specifier for each in needs}[name]
