import tempfile
from pathlib import Path

import pytest

from agent import Agent, kernels
from clients import Client
from tests.daemons import Daemon

kernels.CHECKED = True


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path_factory):
    """No test sees the user's own agent, socket or keys."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / "data"))
    for name in ("MANYLAYER_ENDPOINT", "MANYLAYER_KEY", "MANYLAYER_AGENT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def unchecked(monkeypatch):
    """For thousands of single rows, whose types take longer to check than they do to learn."""
    monkeypatch.setattr(kernels, "CHECKED", False)


@pytest.fixture
def folder():
    """A folder with a path short enough for a socket."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture(scope="session")
def shared_daemon():
    with tempfile.TemporaryDirectory() as name, Daemon(name) as daemon:
        yield daemon


@pytest.fixture
def client(shared_daemon):
    """A client of a daemon that knows no concepts."""
    with Client(shared_daemon.endpoint) as client:
        for concept in client.stats()["concepts"]:
            client.forget(concept)
        yield client


@pytest.fixture(params=["agent", "client"])
def api(request):
    """Each of the two, in turn."""
    return Agent() if request.param == "agent" else request.getfixturevalue("client")
