import pytest
from projects import copy_with_table_only


@pytest.fixture
def project(trained_project, tmp_path):
    return copy_with_table_only(trained_project, tmp_path / "project")
