"""Write the sample state of the present format: `python -m tests.store.sample`.

Write it once, when the format is released. A sample that no longer opens means that old agents no
longer do: raise `FORMAT`, and teach the new code to read the old one.
"""

import json
import math
import shutil
import tarfile
import tempfile
from pathlib import Path

from agent import Agent, checks
from agent.learners import registry
from agent.store.database import FORMAT

SAMPLES = Path(__file__).parent / "samples"
ROWS = 60
REPEATED = {"op": "learn", "concept": "child", "x": {"a": 1.0}, "y": 1.0, "client": "c", "seq": 1}


def teach(agent):
    for learner in registry.LEARNERS:
        for kind in registry.find(learner).kinds:
            name, (X, y) = f"{learner} {kind}", checks.examples(kind, ROWS)
            agent.define(name, kind, learner)
            agent.learn_many(name, X, y, bookmark=("sample", 0))
            agent.predict(name, X[0], id="late")
    agent.define("parent", learner="autostep")
    agent.define("child", learner="autostep", parents=["parent"])
    for name in ("parent", "child"):
        agent.learn_many(name, *checks.examples("number", ROWS))
    agent.forget("parent")
    agent.call(REPEATED)


def facts(agent):
    """What must come back, as a flat map."""
    found = {"events": len(agent.events()), "repeated": agent.call(REPEATED)["value"]}
    for name, stats in agent.stats()["concepts"].items():
        answer = agent.predict(name, checks.examples("number", ROWS)[0][-1])
        value = max(answer.probabilities.values()) if answer.probabilities else answer.value
        own = {key: stats[key] for key in ("kind", "learner", "examples", "pending", "error")}
        own |= {"answer": math.fsum(value) if isinstance(value, list) else value}
        found |= {f"{name}: {key}": one for key, one in (own | agent.bookmarks(name)).items()}
    return found


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def write(folder):
    """A folder as a crash leaves it, with a checkpoint and a journal; a backup; and their facts."""
    with Agent(folder / "live") as agent:
        teach(agent)
    with Agent(folder / "live") as agent:
        agent.define("journalled", learner="autostep")
        agent.learn("journalled", {"a": 1.0}, 2.0)
        shutil.copytree(folder / "live", folder / "state")
        agent.backup(folder / "backup")
        (folder / "facts.json").write_text(json.dumps(facts(agent), indent=1))
    SAMPLES.mkdir(exist_ok=True)
    with tarfile.open(SAMPLES / f"format-{FORMAT}.tar.xz", "w:xz", preset=9) as archive:
        for name in ("state", "backup", "facts.json"):
            archive.add(folder / name, name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write(Path(name))
