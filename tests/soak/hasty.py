"""A daemon that checkpoints often. Forked after this is loaded, it starts at once."""

import os

from agent import Agent
from agent.server import daemon
from agent.store import store

daemon.warm_up()
with Agent() as agent:
    for name, y in (("number", 1.0), ("class", True)):
        agent.define(name, learner="autostep")
        agent.learn_many(name, [[1.0]] * 3, [y] * 3)


def serve(folder):
    os.dup2(os.open(folder / "log", os.O_WRONLY), 2)
    store.REPLAY_SECONDS = store.LONGEST_REPLAY_SECONDS = 0.02
    store.AT_ONCE_BYTES = 100_000  # So that some checkpoints are streamed.
    daemon.warm_up = lambda: None
    daemon.serve(folder / "state", f"ipc://{folder}/socket")
