"""Kill a daemon at random moments while clients write, and check all that they were told.

One client has a concept to itself, so its every answer must equal an uninterrupted run's. The
others share concepts, which must end with exactly the examples that were acknowledged.
"""

import itertools
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from agent import Agent
from clients import Client
from tests.daemons import Daemon

# Checkpoints a hundred times as often, some of them streamed, so that kills land in them.
HASTY = """
from agent.store import store
store.REPLAY_SECONDS = store.LONGEST_REPLAY_SECONDS = 0.02
store.AT_ONCE_BYTES = 100_000
from clients.cli import main
main()
"""


def lone_step(api, step):
    """Some writes of each kind, and their answers."""
    rng = np.random.default_rng(step)
    X = rng.normal(size=(rng.choice([1, 30, 300]), 4))
    y = X[:, 0] * X[:, 1] + X[:, 2]
    answers = [*api.learn_many("lone", X, y), api.predict("lone", X[0], id=step)]
    return [*answers, api.label("lone", step - 1, 1.0)] if step else answers


def shared_step(api, step):
    """The examples that were acknowledged, by concept."""
    rng = np.random.default_rng(step)
    X = rng.normal(size=(15_000, 20))
    api.learn_many("wide", X, X[:, 0])
    taught = api.teach((f"narrow{n % 2}", [float(n)], n % 3 == 0) for n in range(200))
    singles = ({"op": "learn", "concept": "narrow0", "x": [n], "y": True} for n in range(200))
    piped = len(list(api.call_each(singles)))
    return Counter(wide=len(X), narrow0=taught // 2 + piped, narrow1=taught // 2)


def run(folder, rounds):
    chance, stop, restarts = random.Random(0), threading.Event(), []

    def write(step):
        with Client(daemon.endpoint, timeout=120) as client:
            steps = itertools.takewhile(lambda _: not stop.is_set(), itertools.count())
            return [step(client, number) for number in steps]

    with Daemon(folder, command=[sys.executable, "-c", HASTY]) as daemon:
        with Client(daemon.endpoint, timeout=120) as client:
            client.define("lone", "number")  # First, so that it has no older concept to read.
            for name in ("wide", "narrow0", "narrow1"):
                client.define(name, learner="autostep")
        with ThreadPoolExecutor(4) as pool:
            lone, *others = (pool.submit(write, step) for step in [lone_step, *[shared_step] * 3])
            try:
                for _ in range(rounds):
                    time.sleep(chance.uniform(0.1, 0.7))
                    daemon.kill()
                    began = time.monotonic()
                    daemon.start()
                    restarts.append(time.monotonic() - began)
            finally:
                stop.set()
        daemon.kill()
    acknowledged = sum((step for other in others for step in other.result()), Counter())
    straight = Agent()
    straight.define("lone", "number")
    for step, answers in enumerate(lone.result()):
        assert answers == lone_step(straight, step), f"step {step} differs"
    with Agent(daemon.state) as agent:
        assert {name: agent.stats(name)["examples"] for name in acknowledged} == acknowledged
        assert acknowledged and agent.stats("lone") == straight.stats("lone")
        examples = agent.stats()["examples"]
    return {"kills": rounds, "examples": examples, "slowest restart": round(max(restarts), 1)}
