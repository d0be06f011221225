"""Every released format still opens, whole, and learns on. `sample.py` writes the samples."""

import json
import tarfile
from pathlib import Path

import pytest

from agent import Agent, AgentError
from agent.store import store
from tests.store import sample

SAMPLES = Path(__file__).parent / "samples"
RELEASED = (1,)
# The most that an error may be, over the one that the sample's own release got on the same rows.
BOUNDS = {"frozen": 1.05, "live": 1.05, "soon": 1.15}  # `soon` has few rows, and so more noise.
ROUNDING = 1e-6  # For the concepts that were exact.


@pytest.fixture(params=RELEASED, ids="format {}".format)
def notes(request, tmp_path):
    with tarfile.open(SAMPLES / f"format-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "notes.json").read_text())


@pytest.fixture(params=["state", "backup"])
def state(request, notes, tmp_path):
    """The folder that `kill -9` left, or one made from the backup."""
    if request.param == "state":
        return tmp_path / "state"
    store.restore(tmp_path / "backup", tmp_path / "restored")
    return tmp_path / "restored"


def test_it_opens_whole_and_again_after_it_is_stored_anew(state, notes):
    facts, events = notes["facts"], notes["events"]
    stored = notes["checkpointed events"] if state.name == "state" else len(events)
    close = {k: pytest.approx(v, rel=1e-4) for k, v in facts.items() if isinstance(v, float)}
    for _ in range(2):
        with Agent(state) as agent:
            assert sample.facts(agent, notes) == facts | close
            found = agent.events()
        assert found[:stored] == events[:stored]  # The journal's are made anew, by this release.
        types = [(event["type"], event["concept"]) for event in found]
        assert ("created", "newborn") in types and "skipped" not in dict(types)


def test_it_answers_as_well_takes_its_labels_and_learns_on(state, notes):
    with Agent(state) as agent:
        with pytest.raises(AgentError, match="labelled already"):
            agent.label("load", 0, 100.0)
        errors = sample.go_on(agent, notes)
        for name, labels in notes["owed"].items():
            learned = len(labels) + (len(notes["next"][name][1]) if name in sample.AUTO else 0)
            stats = agent.stats(name)
            assert stats["examples"] == notes["facts"][f"{name}: examples"] + learned
            assert stats["pending"] == 0
    worse = {
        key: (old, errors[key])
        for key, old in notes["errors"].items()
        if not errors[key] <= BOUNDS[key.split(": ")[1]] * old + ROUNDING
    }
    assert not worse
