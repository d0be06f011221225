"""Write a well-used agent as a sample of its format: `python tests/store/sample.py ARCHIVE`.

Write it once, with the release that brings the format: this script uses only the public interface,
so `PYTHONPATH` may name any release. A sample that no longer opens means that old agents no longer
do: raise `FORMAT`, and teach the new code to read the old one.

The archive holds a folder as `kill -9` left it, a backup of the same moment, the rows that come
next, and what the release that wrote it knew and got on those rows.
"""

import itertools
import json
import math
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tarfile
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from agent import Agent, checks
from agent.learners import registry

NEXT, SOON = 2000, 250  # The rows that come next, and the first of them, where a relapse shows.
CLASSIC_ROWS = 60
REPEATED = {"op": "learn", "concept": "child", "x": {"a": 1.0}, "y": 1.0, "client": "c", "seq": 1}


def normal(chance, names):
    return {name: round(chance.gauss(0, 1), 2) for name in names}


def load(chance):
    """Hourly, with a category, a missing input, steps for the trees and a level that wanders."""
    level = 0
    for hour in itertools.count():
        when, shop = datetime(2020, 1, 1) + timedelta(hours=hour), chance.randrange(5)
        x = {"when": when.isoformat(), "shop": f"shop {shop}", **normal(chance, ["heat", "wind"])}
        level = 0.9 * level + chance.gauss(0, 1)
        steps = 20 * (8 <= when.hour < 18 and when.weekday() < 5) + 15 * (abs(x["heat"]) > 1)
        y = round(100 + steps + 4 * shop + 2 * x["wind"] + level + chance.gauss(0, 1), 1)
        yield x | ({"wind": None} if hour % 50 == 7 else {}), y


def curve(chance):
    """Smooth, so that units grow."""
    while True:
        x = normal(chance, "pqrs")
        p, q, r, s = x.values()
        yield x, round(math.sin(p + q + r) + math.tanh(q - s) * p + chance.gauss(0, 0.2), 2)


def bent(chance):
    for x, y in curve(chance):
        yield x, round(3 * y + x["s"], 2)


def drifting(chance):
    """Linear, so that units are pruned."""
    weight = 1
    while True:
        x, weight = normal(chance, "uv"), 0.99 * weight + chance.gauss(0, 0.1)
        yield x, round(weight * x["u"] + x["v"] + chance.gauss(0, 0.5), 2)


def spam(chance):
    while True:
        y = chance.random() < 0.3
        words = [f"word{int(chance.triangular(0, 200, 200 * y))}" for _ in range(6)]
        sender = f"sender{int(chance.triangular(0, 60, 60 * y))}"
        yield {"text": " ".join(words), "sender": sender}, "spam" if y else "ham"


def sector(chance, renamed_at=2000):
    """Four classes, which all change their names at one row."""
    for row in itertools.count():
        x = normal(chance, ["east", "north", "up"])
        angle = math.atan2(x["north"], x["east"]) + x["up"] / 2 + chance.gauss(0, 0.1)
        yield x, "ABCD"[(math.floor(2 * angle / math.pi) + (row >= renamed_at)) % 4]


def odd(chance):
    for x, y in sector(chance, renamed_at=0):
        yield x, y in "AC"


def gate(function):
    def examples(chance):
        while True:
            x = {name: chance.random() < 0.5 for name in "ijk"}
            yield x, function(*x.values())

    return examples


def total(chance):
    while True:
        x = {"boxes": chance.randrange(20), "loose": chance.randrange(12)}
        yield x, 12.0 * x["boxes"] + x["loose"]


def noisy(chance):
    """A rule with wrong labels."""
    while True:
        x = {"age": chance.randrange(80), "height": chance.randrange(100, 200)}
        yield x, (x["age"] >= 30) != (chance.random() < 0.05)


# The concepts of `auto`: their examples, and how many are learned before the checkpoint.
AUTO = {
    "load": (load, 3000),
    "curve": (curve, 1500),
    "bent": (bent, 400),  # Its parent is given.
    "drifting": (drifting, 9000),
    "spam": (spam, 1500),
    "sector": (sector, 2500),
    "odd": (odd, 1024 + 100),  # It has found a parent, and is 100 rows into another trial.
    "both": (gate(lambda i, j, k: i and j), 1000),
    "differ": (gate(lambda i, j, k: i != j), 1000),  # Its rule cites the one before,
    "gated": (gate(lambda i, j, k: (i != j) and k), 1000),  # and so does this one's.
    "total": (total, 1000),
    "noisy": (noisy, 1300),
}
JOURNALLED = ("load", "spam", "sector", "differ")


def take(examples, count):
    return [list(part) for part in zip(*itertools.islice(examples, count), strict=True)]


class Teacher:
    """Uses an agent, and notes the labels that it still owes and the rows that come next."""

    def __init__(self):
        self.streams = {name: make(random.Random(name)) for name, (make, _) in AUTO.items()}
        self.owed, self.next = {}, {}

    def keep(self, agent, name, id, x, y):
        agent.predict(name, x, id=id)
        self.owed.setdefault(name, {})[id] = y

    def settle(self, agent, name, id):
        agent.label(name, id, self.owed[name].pop(id))

    def teach_classics(self, agent):
        for learner in registry.LEARNERS:
            for kind in registry.find(learner).kinds if learner != "auto" else ():
                name, (X, y) = f"{learner} {kind}", checks.examples(kind, CLASSIC_ROWS)
                agent.define(name, kind, learner)
                agent.learn_many(name, X, y, bookmark=("sample", 0))
                self.keep(agent, name, "late", X[0], y[0])
                self.next[name] = X[-3:], y[-3:]
        agent.define("parent", learner="autostep")
        agent.define("child", learner="autostep", parents=["parent"])
        X, y = checks.examples("number", CLASSIC_ROWS)
        for name in ("parent", "child"):
            agent.learn_many(name, X, y)
        self.next["child"] = X[-3:], y[-3:]
        agent.forget("parent")
        agent.call(REPEATED)

    def teach_auto(self, agent):
        agent.define("unborn", "number")
        self.keep(agent, "unborn", "early", {"z": 1.0}, 2.0)
        for name, (_, count) in AUTO.items():
            examples = self.streams[name]
            agent.define(name, **({"parents": ["curve"]} if name == "bent" else {}))
            if name in ("load", "sector"):
                self.keep(agent, name, "early", *next(examples))
            agent.learn_many(name, *take(examples, count - 5), bookmark=(f"{name}.csv", 0))
            for id in range(10):
                self.keep(agent, name, id, *next(examples))
            for id in range(5):
                self.settle(agent, name, id)

    def fill_journal(self, agent):
        for name in JOURNALLED:
            examples = self.streams[name]
            self.settle(agent, name, 5)
            agent.learn(name, *next(examples))
            agent.learn_many(name, *take(examples, 20), bookmark=("today.csv", 0))
            self.keep(agent, name, "answered", *next(examples))
            self.keep(agent, name, "journalled", *next(examples))
            self.settle(agent, name, "answered")
        x, y = next(self.streams["load"])
        x["haet"] = x.pop("heat")
        self.keep(agent, "load", "misspelt", x, y)
        agent.learn("newborn", {"z": 1.0}, 2.0)

    def notes(self):
        coming = {name: take(examples, NEXT) for name, examples in self.streams.items()}
        owed = {name: list(labels.items()) for name, labels in self.owed.items()}
        return {"owed": owed, "next": self.next | coming}


def facts(agent, notes):
    """What must come back as it was, as a flat map."""
    found = {"repeated": agent.call(REPEATED)["value"]}
    for name, stats in agent.stats()["concepts"].items():
        own = {key: stats[key] for key in ("kind", "learner", "examples", "pending")}
        own["bookmarks"] = agent.bookmarks(name)
        if name not in JOURNALLED:  # Another release may answer the journal's rows otherwise.
            own["error"] = stats["error"]
        if name in notes["next"]:
            answer = agent.predict(name, notes["next"][name][0][0])
            own["classes"] = list(answer.probabilities or ())
            if stats["learner"] not in ("auto", "rule"):
                sure = max(answer.probabilities.values()) if answer.probabilities else answer.value
                own["answer"] = math.fsum(sure) if isinstance(sure, list) else sure
        found |= {f"{name}: {key}": value for key, value in own.items()}
    graph = agent.snapshot()
    nodes = {node["id"]: node for node in graph["nodes"] if node["type"] in ("concept", "retired")}
    for id, node in nodes.items():
        if node["type"] == "concept":
            read = {edge["from"] for edge in graph["edges"] if edge["to"] == id} & nodes.keys()
            found[f"{node['name']}: parents"] = sorted(nodes[other]["name"] for other in read)
            found[f"{node['name']}: rule"] = node.get("rule")
    return found


def mistakes(answers, y):
    """Each row's error: whether its class is wrong, or how far its median lies."""
    if isinstance(y[0], float):
        return np.abs(getattr(answers, "medians", answers.values) - y)  # At first there were none.
    return answers.values != np.array(y, object)


def go_on(agent, notes):
    """Answer the next rows frozen, take the labels that are owed, and then learn those rows."""
    found = {}
    for name in AUTO:
        X, y = notes["next"][name]
        found[f"{name}: frozen"] = mistakes(agent.predict_many(name, X), y).mean()
    for name, labels in notes["owed"].items():
        for id, y in labels:
            agent.label(name, id, y)
    for name in AUTO:
        X, y = notes["next"][name]
        errors = mistakes(agent.learn_many(name, X, y), y)
        found |= {f"{name}: soon": errors[:SOON].mean(), f"{name}: live": errors.mean()}
    return found


def live_and_die(folder):
    teacher = Teacher()
    with Agent(folder / "state") as agent:
        teacher.teach_classics(agent)
        teacher.teach_auto(agent)
        events = agent.events()
    with Agent(folder / "state") as agent:
        teacher.fill_journal(agent)
        agent.backup(folder / "backup")
        notes = teacher.notes() | {"events": agent.events(), "checkpointed events": len(events)}
        (folder / "notes.json").write_text(json.dumps(notes | {"facts": facts(agent, notes)}))
        os.kill(os.getpid(), signal.SIGKILL)


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def write(folder, path):
    process = multiprocessing.get_context("spawn").Process(target=live_and_die, args=(folder,))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    notes = json.loads((folder / "notes.json").read_text())
    with Agent(shutil.copytree(folder / "state", folder / "copy")) as agent:
        (folder / "notes.json").write_text(json.dumps(notes | {"errors": go_on(agent, notes)}))
    with tarfile.open(path, "w:xz", preset=9) as archive:
        for name in ("state", "backup", "notes.json"):
            archive.add(folder / name, name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write(Path(name), sys.argv[1])
