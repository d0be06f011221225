"""A fleet beside plain `serve`, and how soon it recovers from the loss of a node."""

import contextlib
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import streams
from benchmarks import nodes
from benchmarks.bench import Bench, Rows, figure, seconds
from benchmarks.daemons import forget_all, serving
from benchmarks.data import Data
from clients import Client


def _rate(data: Data, clients: list[Client]) -> float:
    for client in clients:
        forget_all(client)

    def teach(index: int) -> None:
        clients[index].learn_many(f"y{index}", data.columns, data.y)

    with ThreadPoolExecutor() as pool:
        return len(clients) * len(data) / seconds(lambda: [*pool.map(teach, range(len(clients)))])


def _trip(data: Data, client: Client) -> float:
    return 1e6 * statistics.median(seconds(client.predict, "y0", x) for x in data.rows[:2000])


def _throughput(bench: Bench) -> Rows:
    yield "daemon", "examples a second", "over `serve`", "one `predict`, in us", "over `serve`"
    data = Data.generate(streams.geoff(0, 100_000))
    with contextlib.ExitStack() as stack:
        daemon, client = stack.enter_context(serving())
        setups = {"`serve`": [client, Client(daemon.endpoint)]}
        ray = stack.enter_context(nodes.cluster(2))
        for workers, name in enumerate(["one worker", "two workers"], 1):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            options = "--address", ray.address, "--workers", workers
            daemon = stack.enter_context(nodes.fleet(folder, *options))
            places = nodes.placed(daemon, list("abcdefgh"))
            agents = sorted(places, key=lambda agent: places[agent]["worker"])
            pair = [Client(daemon.endpoint, agent=agent) for agent in (agents[0], agents[-1])]
            setups[f"`fleet`, {name}"] = pair
        rates = bench.medians(*(partial(_rate, data, pair) for pair in setups.values()))
        trips = bench.medians(*(partial(_trip, data, pair[0]) for pair in setups.values()))
    for name, rate, trip in zip(setups, rates, trips, strict=True):
        yield name, figure(rate), f"{rate / rates[0]:.2f}", figure(trip), f"{trip / trips[0]:.2f}"


def _outage() -> float:
    with (
        nodes.cluster() as ray,
        tempfile.TemporaryDirectory() as folder,
        nodes.fleet(folder, "--address", ray.address) as daemon,
    ):
        name, node = nodes.doomed(daemon, ray)
        with Client(daemon.endpoint, 120, agent=name) as client, ThreadPoolExecutor() as pool:
            killing, longest = pool.submit(ray.remove_node, node, allow_graceful=False), 0.0
            end = time.monotonic() + 5
            while time.monotonic() < end or not killing.done():
                longest = max(longest, seconds(client.learn, "y", [1.0], 1.0))
    return longest


def _recovery(bench: Bench) -> Rows:
    yield "event", "seconds until a write is answered again"
    yield "One of three nodes is killed", figure(*bench.medians(_outage))


def run(bench: Bench) -> None:
    bench.table("scaling", "Throughput", partial(_throughput, bench))
    bench.table("scaling", "Recovery", partial(_recovery, bench))
