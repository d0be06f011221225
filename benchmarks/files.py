"""Errors on CSV files, beside every peer's: with labels at once, with late ones, and frozen."""

import random
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from river import datasets

from agent import Agent, Predictions
from benchmarks import field
from benchmarks.bench import Bench, Rows, figure
from benchmarks.data import Data
from benchmarks.field import DELAY, LEARNED, MODES, Errors
from clients.experiments.data import TABLES, table
from clients.experiments.lab import processes

BINS = 10
UNSEEN = (
    *("AirlinePassengers", "Bananas", "ChickWeights", "ImageSegments"),
    *("Phishing", "TrumpApproval", "WaterFlow"),
)


class Result(NamedTuple):
    data: Data
    ours: Errors
    calibration: str
    peers: dict[str, Errors]

    def best(self, mode: str) -> tuple[float, str]:
        return min((errors[mode], peer) for peer, errors in self.peers.items())


def measure(data: Data) -> Result:
    at_once, agent = Agent().learn_many("y", data.columns, data.y), Agent()
    cut = int(LEARNED * len(data))
    learned, rest = data.part(0, cut), data.part(cut)
    agent.learn_many("y", learned.columns, learned.y)
    frozen = rest.error(agent.predict_many("y", rest.columns).values)
    found = data.error(at_once.values), data.error(_late(data)), frozen
    ours = dict(zip(MODES, found, strict=True))
    return Result(data, ours, _calibration(data, at_once), field.errors(data))


def _late(data: Data) -> list[object]:
    agent, answers = Agent(), []
    agent.define("y", "class" if data.classes else "number")
    for row, x in enumerate(data.rows):
        answers.append(agent.predict("y", x, id=row).value)
        if row >= DELAY:
            agent.label("y", row - DELAY, data.labels[row - DELAY])
    return answers


def _calibration(data: Data, answers: Predictions) -> str:
    if answers.probabilities is None:
        assert answers.intervals is not None
        low, high = answers.intervals[1:].T
        return f"covers {np.mean((low <= data.y[1:]) & (data.y[1:] <= high)):.1%}"
    sure = np.nanmax(answers.probabilities[1:], axis=1)
    right = answers.values[1:] == np.array(data.y[1:], object)
    gaps = np.bincount(np.minimum(sure * BINS, BINS - 1).astype(int), sure - right)
    return f"ECE {np.abs(gaps).sum() / len(sure):.3f}"


def _ratio(pairs: list[tuple[float, float]]) -> str:
    return f"{geometric_mean((ours + 1e-9) / (theirs + 1e-9) for ours, theirs in pairs):.2f}"


def _by_file(results: list[Result], mode: str) -> Rows:
    last = {"at once": ["calibration"], "frozen": ["ratio to the constant"]}.get(mode, [])
    yield "file", "rows", "auto", "best peer", "its error", "ratio", *last
    for result in results:
        (best, peer), ours = result.best(mode), result.ours[mode]
        cells = result.data.name, f"{len(result.data):,}", figure(ours), peer, figure(best)
        constant = _ratio([(ours, result.peers["constant"][mode])])
        more = [result.calibration if mode == "at once" else constant for _ in last]
        yield *cells, _ratio([(ours, best)]), *more
    mean = _ratio([(result.ours[mode], result.best(mode)[0]) for result in results])
    yield "geometric mean", "", "", "", "", f"**{mean}**", *[""] * len(last)


def _by_peer(results: list[Result]) -> Rows:
    yield "peer", "files", *MODES
    for peer in sorted({peer for result in results for peer in result.peers}):
        ran = [result for result in results if peer in result.peers]
        yield peer, len(ran), *(_ratio([(r.ours[m], r.peers[peer][m]) for r in ran]) for m in MODES)


def _unseen(bench: Bench) -> Rows:
    """The data sets that come with River, and the tables of the experiment `id3`, shuffled."""
    found = []
    for name in UNSEEN:
        dataset = getattr(datasets, name)()
        found.append(Data.of(name, list(dataset), "classification" in dataset.task.lower()))
    for name in TABLES if bench.data and (bench.data / "tables").is_dir() else ():
        rows = table(bench.data, name)
        random.Random(0).shuffle(rows)
        examples = [({f"x{i}": v for i, v in enumerate(row[:-1])}, row[-1]) for row in rows]
        found.append(Data.of(name, examples, classes=True))
    with processes(None) as spread:
        return _by_file(list(spread(measure, found)), "at once")


def run(bench: Bench) -> None:
    bench.table("benchmarks", "Unseen data", partial(_unseen, bench))
    with processes(None) as spread:
        results = list(spread(measure, bench.files()))
    if results:
        headings = "Labels at once", "Late labels", "Frozen"
        for heading, mode in zip(headings, MODES, strict=True):
            bench.table("benchmarks", heading, partial(_by_file, results, mode))
        bench.table("benchmarks", "Beside each peer", partial(_by_peer, results))
