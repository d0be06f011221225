"""Teach the cards and the circuits to a real daemon, and print how soon every concept is exact.

python -m benchmarks.cards [--seeds 10] [--first-seed 100] [SETTING ...]
"""

import argparse
import contextlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import streams
from clients import Client
from streams.base import Example
from streams.curriculum import Curriculum

STEP = 1000  # Examples between examinations.
IRRELEVANT = 200


class Setting(NamedTuple):
    stream: Callable[[int], Curriculum]
    examples: int
    crowded: bool = False


SETTINGS = {
    "shuffled": Setting(streams.cards, 20_000),
    "noisy": Setting(lambda seed: streams.cards(seed, noise=0.05), 50_000),
    "teacher": Setting(lambda seed: streams.cards(seed, order="teacher"), 33_000),
    "crowded": Setting(streams.cards, 20_000, crowded=True),
    "circuits": Setting(streams.circuits, 20_000),
}


class Outcome(NamedTuple):
    first: int | None  # The examples after which every concept was first exact.
    exact: bool  # At the end.
    layers: int
    edges: int
    changes: int  # Of rules, in half as many examples again.
    microseconds: float  # For each example taught.


@contextlib.contextmanager
def daemon() -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "socket"
        serve = ["serve", "--state", f"{folder}/state", "--bind", f"ipc://{socket}"]
        command = [sys.executable, "-m", "clients.cli", *serve]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                while not socket.exists() and process.poll() is None:
                    time.sleep(0.05)
                with Client(f"ipc://{socket}", timeout=600) as client:
                    yield client
            finally:
                process.terminate()


def irrelevant(seed: int) -> Iterator[Example]:
    """100 examples each: random labels on the cards' inputs, and thresholds on other inputs."""
    random = np.random.default_rng([seed, 1])
    for index in random.integers(IRRELEVANT, size=100 * IRRELEVANT).tolist():
        one, other = random.integers(52, size=2).tolist()
        if index % 2:
            yield f"random_{index}", {"c1": one, "c2": other}, bool(random.random() < 0.5)
        else:
            yield f"other_{index}", {f"u{index}": one, f"v{index}": other}, one > other


def is_exact(client: Client, stream: Curriculum) -> bool:
    return all(
        np.allclose(client.predict_many(name, truth.X).values.astype(float), truth.y, atol=1e-3)
        for name, truth in reversed(stream.concepts.items())
    )


def measure(client: Client, setting: Setting, seed: int) -> Outcome:
    for concept in client.stats()["concepts"]:
        client.forget(concept)
    if setting.crowded:
        client.teach(irrelevant(seed))
    stream, first, seconds = setting.stream(seed), None, 0.0
    examples = iter(stream)
    for taught in range(STEP, setting.examples + 1, STEP):
        lesson, start = list(itertools.islice(examples, STEP)), time.perf_counter()
        client.teach(lesson)
        seconds += time.perf_counter() - start
        known = stream.concepts.keys() <= set(client.stats()["concepts"])
        first = first or (taught if known and is_exact(client, stream) else None)
    exact, graph, seen = is_exact(client, stream), client.snapshot(), client.events()[-1]["seq"]
    client.teach(itertools.islice(examples, setting.examples // 2))
    changes = sum(event["type"] != "mastered" and "rule" in event for event in client.events(seen))
    layers = {
        node["id"]: node["layer"] for node in graph["nodes"] if node["name"] in stream.concepts
    }
    edges = sum(edge["to"] in layers for edge in graph["edges"])
    cost = 1e6 * seconds / setting.examples
    return Outcome(first, exact, max(layers.values()), edges, changes, cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("settings", nargs="*", metavar="SETTING", help=", ".join(SETTINGS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    arguments = parser.parse_args()
    if unknown := set(arguments.settings) - SETTINGS.keys():
        parser.error(f"no setting {min(unknown)!r}; choose from {', '.join(SETTINGS)}")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print("| setting | examples | seeds exact | first exact: median, worst", end=" ")
    print("| most layers | most edges | later changes | us an example |")
    print("|---" * 8 + "|", flush=True)
    with daemon() as client:
        for name in arguments.settings or SETTINGS:
            outcomes = [measure(client, SETTINGS[name], seed) for seed in seeds]
            firsts, exact, layers, edges, changes, costs = zip(*outcomes, strict=True)
            counts = [first or np.inf for first in firsts]
            cells = [
                name,
                f"{SETTINGS[name].examples:,}",
                f"{sum(exact)} of {len(seeds)}",
                f"{statistics.median(counts):,.0f}, {max(counts):,.0f}".replace("inf", "never"),
                *(str(figure) for figure in (max(layers), max(edges), sum(changes))),
                f"{statistics.median(costs):.0f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
