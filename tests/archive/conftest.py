import pytest

from tests.archive.nights import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
