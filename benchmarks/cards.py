"""How soon a real daemon has every concept of the cards and the circuits exactly right."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import streams
from benchmarks.bench import Bench, Rows
from benchmarks.daemons import forget_all, serving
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
    forget_all(client)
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


def _rows(seeds: range) -> Rows:
    yield (
        *("setting", "examples", "seeds exact", "first exact: median", "worst"),
        *("most layers", "most edges", "later changes", "us an example"),
    )
    with serving() as (_, client):
        for name, setting in SETTINGS.items():
            outcomes = [measure(client, setting, seed) for seed in seeds]
            firsts, exact, layers, edges, changes, costs = zip(*outcomes, strict=True)
            counts = [first or np.inf for first in firsts]
            yield (
                *(name, f"{setting.examples:,}", f"{sum(exact)} of {len(seeds)}"),
                *(f"{f(counts):,.0f}".replace("inf", "never") for f in (statistics.median, max)),
                *(max(layers), max(edges), sum(changes), f"{statistics.median(costs):.0f}"),
            )


def run(bench: Bench) -> None:
    seeds = range(bench.first_seed, bench.first_seed + (bench.seeds or 10))
    bench.table("rules", "Figures", partial(_rows, seeds))
