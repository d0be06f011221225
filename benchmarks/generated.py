"""Errors on the generated streams and on MNIST, beside peers where they are quick enough."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import streams
from agent import Agent
from benchmarks import peers
from benchmarks.bench import Bench, Rows
from benchmarks.data import Data
from clients.experiments.lab import Lab, errors, processes
from streams.base import Chunk
from streams.shifted import read_idx, read_idx_folder

FIRST_SEED = 100  # Lower ones were used to choose the constants.
PEERS = {"vw": "Vowpal Wabbit", "linear": "River linear", "hat": "River adaptive tree"}
TASKS, TASK, EXAMPLES = 100, 5000, 200

Learner = Callable[[Iterable[Chunk]], np.ndarray]  # Gives each example's error.
Figures = dict[str, float]


def auto(chunks: Iterable[Chunk]) -> np.ndarray:
    return errors(Agent(), "y", chunks)


def peer(name: str, chunks: Iterable[Chunk]) -> np.ndarray:
    model, found = None, []
    for X, y in chunks:
        numbers = y.dtype == float
        rows = [{f"x{i}": v for i, v in enumerate(x) if v or numbers} for x in X.tolist()]
        model = model or peers.MODELS[name](
            peers.Prepared(Data("y", {"x": X[:, 0]}, y if numbers else y.tolist()))
        )
        for x, label in zip(rows, y.tolist(), strict=True):
            answer = model.predict_one(x)
            found.append(((answer or 0) - label) ** 2 if numbers else answer != label)
            model.learn_one(x, label)
    return np.array(found, float)


def drift(learner: Learner, seed: int) -> Figures:
    squares = learner(streams.drift(seed, 30_000).chunks())
    return {"Drift: MSE over examples 20,000 to 30,000": squares[20_000:].mean()}


def geoff(learner: Learner, seed: int) -> Figures:
    squares = learner(streams.geoff(seed, 500_000).chunks())
    return {
        "GEOFF: MSE over examples 400,000 to 500,000": squares[400_000:].mean(),
        "GEOFF: MSE over all 500,000": squares.mean(),
    }


def shifted(folder: Path, learner: Learner, seed: int) -> Figures:
    images, labels = read_idx_folder(folder)
    stream = streams.shifted(seed, 8 * len(labels), data=(images, labels))
    wrong = learner((X / 255, y) for X, y in stream.chunks()).reshape(8, -1)
    shocks = wrong[1:, :1000].sum(axis=1)
    return {
        "Shifted MNIST: mistakes in the 1,000 examples after a shift": shocks.mean(),
        "Shifted MNIST: the same, after the worst of the 7 shifts": shocks.max(),
        "Shifted MNIST: % error in the first task": 100 * wrong[0].mean(),
        "Shifted MNIST: % error in the eighth": 100 * wrong[-1].mean(),
    }


def permuted(folder: Path, learner: Learner, seed: int) -> Figures:
    (images, labels), random = read_idx_folder(folder), np.random.default_rng(seed)

    def tasks() -> Iterator[Chunk]:
        for _ in range(TASKS):
            rows = random.choice(len(labels), TASK, replace=False)
            pixels = images[rows].reshape(TASK, -1)
            yield pixels[:, random.permutation(pixels.shape[1])], labels[rows].astype(str)

    wrong = 100 * learner(tasks()).reshape(TASKS, -1).mean(axis=1)
    return {
        "Permuted MNIST: % error in the first 10 tasks": wrong[:10].mean(),
        "Permuted MNIST: % error in the last 10": wrong[-10:].mean(),
    }


def transfer(folder: Path, learner: Learner, seed: int) -> Figures:
    (images, labels), random = read_idx_folder(folder), np.random.default_rng(seed)
    test, truth = (read_idx(next(folder.glob(f"t10k-{part}*"))) for part in ("images", "labels"))
    images, order = images.reshape(len(labels), -1), random.permutation(len(labels))
    taught, lesson, found = Agent(), random.choice(len(labels), EXAMPLES), {}
    taught.learn_many("digit", images[order], labels[order], kind="class")
    for name, agent in (("after `digit`", taught), ("from nothing", Agent())):
        agent.learn_many("is_even", images[lesson], labels[lesson] % 2 == 0)
        wrong = agent.predict_many("is_even", test.reshape(len(test), -1)).values == truth % 2
        found[f"Transfer: % test error of `is_even`, {name}"] = 100 * wrong.mean()
    graph = taught.snapshot()
    names = {node["id"]: node["name"] for node in graph["nodes"]}
    linked = any(names[edge["from"]] == "digit" for edge in graph["edges"])
    return found | {"Transfer: % of seeds with an edge from `digit`": 100.0 * linked}


def _seeded(work: Callable[..., Figures], learner: Learner, seed: int) -> Figures:
    return work(learner, FIRST_SEED + seed)


def _rows(bench: Bench) -> Rows:
    works: list[tuple[Any, Iterable[str]]] = [(drift, PEERS), (geoff, PEERS)]
    if bench.data and (folder := bench.data / "mnist").is_dir():
        works += [(partial(shifted, folder), ["vw"])]
        works += [(partial(work, folder), []) for work in (transfer, permuted)]
    yield "work", "auto: mean", "least to most", *PEERS.values()
    with processes(None) as spread:
        for work, rivals in works:
            trials = {name: partial(_seeded, work, partial(peer, name)) for name in rivals}
            theirs = Lab(map=spread).over_seeds(1, trials)
            lab = Lab(seeds=bench.seeds, map=spread)
            ours = lab.over_seeds(5, {"": partial(_seeded, work, auto)})[""]
            for name in ours[0]:
                seeds = [figures[name] for figures in ours]
                others = (f"{theirs[p][0][name]:.3g}" if p in theirs else "" for p in PEERS)
                yield (
                    name,
                    f"{np.mean(seeds):.3g}",
                    f"{min(seeds):.3g} to {max(seeds):.3g}",
                    *others,
                )


def run(bench: Bench) -> None:
    bench.table("benchmarks", "Generated streams and MNIST", partial(_rows, bench))
