import pytest

from agent import Agent
from agent.store import store


@pytest.fixture
def agent(tmp_path, monkeypatch):
    """One that takes no checkpoint unless a test asks."""
    monkeypatch.setattr(store, "REPLAY_SECONDS", 1e9)
    monkeypatch.setattr(store, "LONGEST_REPLAY_SECONDS", 1e9)
    with Agent(tmp_path / "state") as agent:
        agent.define("c", learner="autostep")
        yield agent
