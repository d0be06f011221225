"""A real Ray cluster of several nodes on this machine, and fleets on it."""

import contextlib
import os
import time
from unittest import mock

from benchmarks.isolation import require_isolation
from benchmarks.process import Daemon
from clients import Client


@contextlib.contextmanager
def cluster(nodes=3):
    """With Ray's default health checks. Processes started in the block can join it."""
    require_isolation()
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_TOKEN": os.urandom(16).hex(),
    }
    with mock.patch.dict(os.environ, settings):
        from ray.cluster_utils import Cluster

        found = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
        try:
            for _ in range(nodes - 1):
                found.add_node()
            yield found
        finally:
            found.shutdown()


def fleet(folder, *arguments, **options):
    require_isolation()
    return Daemon(folder, *map(str, arguments), command="fleet", **options)


def status(daemon):
    with Client(daemon.endpoint) as client:
        return client.agents()


def placed(daemon, names):
    """The worker of each name, once it has been written to."""
    for name in names:
        with Client(daemon.endpoint, agent=name) as client:
            client.define("placed")
    found = status(daemon)
    return {a["agent"]: found["workers"][a["worker"]] for a in found["agents"]}


def doomed(daemon, ray):
    """An agent, and the node that hosts it. That is not the head, which the fleet runs on."""
    nodes = {node.node_id: node for node in ray.worker_nodes}
    workers = placed(daemon, [f"shop-{number}" for number in range(20)])
    return next((name, nodes[w["node"]]) for name, w in workers.items() if w["node"] in nodes)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result
