import pytest

from tests.archive.nights import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def undrawn(monkeypatch):
    """The reviewed report has tests of its own."""
    monkeypatch.setattr("reportgen.render.reviewed.write_reviewed", lambda *_: None)
