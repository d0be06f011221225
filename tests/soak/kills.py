"""Kill a daemon at random moments while clients write, and check all that they were told.

One client has a concept to itself, so its every answer must equal an uninterrupted run's. The
others share concepts, which must end with exactly the examples that were acknowledged. A fifth
client takes backups. Some of the kills are left for `chores`.
"""

import itertools
import multiprocessing
import random
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from agent import Agent, AgentError
from agent.store import store
from clients import Client
from tests.soak import chores, hasty

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.soak.hasty"])
CHORE_SHARE = 20  # One kill in so many goes to each chore.
BACKUP_PAUSE = 0.5  # Seconds.


def started(folder):
    """The daemon's process, once it is ready."""
    (folder / "log").write_text("")
    process = FORKS.Process(target=hasty.serve, args=(folder,), daemon=True)
    process.start()
    while '"ready"' not in (log := (folder / "log").read_text()):
        assert process.is_alive(), log
        time.sleep(0.01)
    return process


def kill(process, folder):
    log = (folder / "log").read_text()
    assert process.is_alive() and '"error"' not in log, log
    process.kill()
    process.join()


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


def back_up(folder, endpoint, stop, acknowledged):
    """Each backup must restore, with all that was acknowledged before it, or leave no file."""
    outcomes, place = Counter(), folder / "backups"
    with Client(endpoint, timeout=300) as client:
        while not stop.wait(BACKUP_PAUSE):
            place.mkdir()
            least = acknowledged()
            try:
                client.backup(place / "backup")
            except AgentError as error:
                assert error.code == "expired" and not list(place.iterdir())
                outcomes["backups cut short"] += 1
            else:
                store.restore(place / "backup", place / "state")
                with Agent(place / "state") as agent:
                    assert all(agent.stats(name)["examples"] >= least[name] for name in least)
                outcomes["backups restored"] += 1
            shutil.rmtree(place)
    return outcomes


def run(folder, rounds):
    each = rounds // CHORE_SHARE
    found = under_writers(folder, rounds - 3 * each)
    return found | (chores.run(folder, each, random.Random(0)) if each else {})


def under_writers(folder, rounds):
    chance, stop, endpoint = random.Random(0), threading.Event(), f"ipc://{folder}/socket"

    done = [[], [], [], []]  # What each writer's steps gave.

    def write(step, results):
        with Client(endpoint, timeout=300) as client:
            while not stop.is_set():
                results.append(step(client, len(results)))

    def acknowledged():
        return sum(itertools.chain(*done[1:]), Counter())

    def let_everyone_advance():
        """On a busy machine, kills could otherwise come faster than any write ends."""
        for writer, results, count in zip(writers, done, list(map(len, done)), strict=True):
            while len(results) == count:
                assert not writer.done(), writer.exception()
                time.sleep(0.01)

    process = started(folder)
    with Client(endpoint, timeout=120) as client:
        client.define("lone", "number")  # First, so that it has no older concept to read.
        for name in ("wide", "narrow0", "narrow1"):
            client.define(name, learner="autostep")
    with ThreadPoolExecutor(5) as pool:
        steps = [lone_step, shared_step, shared_step, shared_step]
        writers = [pool.submit(write, *pair) for pair in zip(steps, done, strict=True)]
        backups = pool.submit(back_up, folder, endpoint, stop, acknowledged)
        try:
            for number in range(rounds):
                if number % 10 == 0:
                    assert not backups.done(), backups.exception()
                    let_everyone_advance()
                    print(f"{number} kills, steps {list(map(len, done))}", flush=True)
                time.sleep(chance.uniform(0.05, 0.5))
                kill(process, folder)
                process = started(folder)
        finally:
            stop.set()
    kill(process, folder)
    assert [writer.result() for writer in writers] == [None] * 4
    counts = acknowledged()
    straight = Agent()
    straight.define("lone", "number")
    for step, answers in enumerate(done[0]):
        assert answers == lone_step(straight, step), f"step {step} differs"
    with Agent(folder / "state") as agent:
        assert {name: agent.stats(name)["examples"] for name in counts} == counts
        assert counts and agent.stats("lone") == straight.stats("lone")
        examples = agent.stats()["examples"]
    return {
        "kills of the daemon": rounds,
        "examples": examples,
        "steps compared": step + 1,
        **backups.result(),
    }
