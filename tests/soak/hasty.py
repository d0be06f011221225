"""A daemon that checkpoints often. Forked after this is loaded, it starts at once."""

import os

from agent.server import daemon, warming
from agent.store import store

warming.warm_up()
warming.warm_up("autostep")


def serve(folder):
    os.dup2(os.open(folder / "log", os.O_WRONLY), 2)
    store.REPLAY_SECONDS = store.LONGEST_REPLAY_SECONDS = 0.02
    store.AT_ONCE_BYTES = 100_000  # So that some checkpoints are streamed.
    daemon.serve(folder / "state", f"ipc://{folder}/socket")
