"""Every released format still opens, whole. `sample.py` writes the samples."""

import json
import tarfile

import pytest

from agent import Agent, checks
from agent.store import store
from agent.store.database import FORMAT
from tests.store import sample


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_the_sample_opens_and_learns_on(tmp_path, format):
    with tarfile.open(sample.SAMPLES / f"format-{format}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "facts.json").read_text())
    close = {k: pytest.approx(v, rel=1e-4) for k, v in expected.items() if isinstance(v, float)}
    store.restore(tmp_path / "backup", tmp_path / "restored")
    for folder in ("state", "restored"):
        with Agent(tmp_path / folder) as agent:
            assert sample.facts(agent) == expected | close
            for name, stats in agent.stats()["concepts"].items():
                if stats["pending"]:
                    agent.label(name, "late", checks.examples(stats["kind"], 1)[1][0])
                    assert agent.stats(name)["examples"] == sample.ROWS + 1
