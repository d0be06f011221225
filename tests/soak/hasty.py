"""A daemon that checkpoints often. Forked after this is loaded, it starts at once."""

import os

from agent.server import daemon
from agent.store import store

daemon.warm_up()


def serve(folder):
    os.dup2(os.open(folder / "log", os.O_WRONLY), 2)
    store.REPLAY_SECONDS = store.LONGEST_REPLAY_SECONDS = 0.02
    store.AT_ONCE_BYTES = 100_000  # So that some checkpoints are streamed.
    daemon.warm_up = lambda: None
    daemon.serve(folder / "state", f"ipc://{folder}/socket")
