from types import SimpleNamespace

import pytest

from tests.archive.keys import make_key
from tests.archive.nights import Project
from tests.notify.servers import http_server, smtp_server


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that would have been waited between tries."""
    waited = []
    monkeypatch.setattr("reportgen.notify.time", SimpleNamespace(sleep=waited.append))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return waited


@pytest.fixture
def no_history_page(monkeypatch):
    """Drawing it takes much of a small run's time."""
    monkeypatch.setattr("reportgen.commands.recording.history_page", lambda *_, **__: "")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def hook(monkeypatch):
    with http_server() as server:
        monkeypatch.setenv("HOOK", server.address)
        yield server


@pytest.fixture
def mailbox():
    with smtp_server() as server:
        yield server


@pytest.fixture
def certificate(tmp_path):
    return make_key(tmp_path / "server")[1]
