"""Many clients teach for a long time. The daemon's memory and disk must level off."""

import multiprocessing
import re
import time
from pathlib import Path

import numpy as np

from clients import Client
from tests.daemons import Daemon

CLIENTS, INPUTS, BATCH, STAGES = 32, 20, 1000, 10
SLACK = 1.2  # How much more the second half of the run may need than the first.


def teach(endpoint, number, examples):
    """A concept for each client: a noisy function, or its sign, with a new category each row."""
    rng = np.random.default_rng(number)
    with Client(endpoint, timeout=300) as client:
        for start in range(0, examples, BATCH):
            X = rng.normal(size=(INPUTS, min(BATCH, examples - start)))
            y = X[0] * X[1] + X[2] + rng.normal(size=X.shape[1])
            columns = {f"x{index}": column for index, column in enumerate(X)}
            columns["ticket"] = [f"t{start + row}" for row in range(len(y))]
            client.learn_many(f"c{number}", columns, y > 0 if number % 2 else y)


def megabytes(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    memory = int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024
    disk = sum(path.stat().st_size for path in daemon.state.iterdir())
    return round(memory / 1e6), round(disk / 1e6)


def run(folder, examples):
    each, stages = examples // CLIENTS, []
    with (
        Daemon(folder) as daemon,
        Client(daemon.endpoint, timeout=300) as client,
        multiprocessing.get_context("spawn").Pool(CLIENTS) as pool,
    ):
        began = time.monotonic()
        teaching = pool.starmap_async(
            teach, [(daemon.endpoint, n, each) for n in range(CLIENTS)], 1
        )
        while len(stages) < STAGES:
            if teaching.ready():
                teaching.get()
            learned = client.stats()["examples"]
            if learned * STAGES >= (len(stages) + 1) * each * CLIENTS:
                stages.append(megabytes(daemon))
                print(f"{learned:>12,} examples: memory and disk {stages[-1]} MB", flush=True)
            else:
                time.sleep(0.2)
        teaching.get()
        seconds = time.monotonic() - began
        daemon.kill()
        daemon.start()
        restart = time.monotonic() - began - seconds
        assert client.stats()["examples"] == each * CLIENTS
    early, late = (np.max(half, axis=0) for half in np.split(np.array(stages), 2))
    assert (late <= SLACK * early).all(), f"still growing: from {early} to {late} MB"
    return {"examples a second": round(each * CLIENTS / seconds), "restart": round(restart, 1)}
