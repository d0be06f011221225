"""Errors on CSV files, beside every peer's: with labels at once, with late ones, and frozen."""

import random
from functools import cache, partial
from typing import NamedTuple

from agent import Agent
from benchmarks import bundled, field, scores
from benchmarks.bench import Bench, Rows, figure, ratio
from benchmarks.data import Data
from benchmarks.field import DELAY, LEARNED, MODES, Errors
from clients.experiments.data import TABLES, table
from clients.experiments.lab import processes

RIVER = (
    *("AirlinePassengers", "Bananas", "ChickWeights", "ImageSegments"),
    *("Phishing", "TrumpApproval", "WaterFlow"),
)
MORE = {"at once": ["interval holds", "ECE"], "late": [], "frozen": ["ratio to the constant"]}


class Result(NamedTuple):
    name: str
    rows: int
    ours: Errors
    more: dict[str, str]  # By heading.
    peers: dict[str, Errors]

    def best(self, mode: str) -> tuple[float, str]:
        return min((errors[mode], peer) for peer, errors in self.peers.items())


def measure(data: Data) -> Result:
    live, agent = Agent().learn_many("y", data.columns, data.y), Agent()
    cut, peers = int(LEARNED * len(data)), field.errors(data)
    learned, rest = data.part(0, cut), data.part(cut)
    agent.learn_many("y", learned.columns, learned.y)
    frozen = rest.error(scores.points(agent.predict_many("y", rest.columns)))
    found = data.error(scores.points(live)), data.error(_late(data)), frozen
    more = {"ratio to the constant": f"{ratio([(frozen, peers['constant']['frozen'])]):.2f}"}
    if data.classes:
        more["ECE"] = f"{scores.calibration_error(data, live):.3f}"
    else:
        more["interval holds"] = f"{scores.held(data, live).mean():.1%}"
    return Result(data.name, len(data), dict(zip(MODES, found, strict=True)), more, peers)


def _late(data: Data) -> list[object]:
    agent, answers = Agent(), []
    agent.define("y", "class" if data.classes else "number")
    for row, x in enumerate(data.rows):
        answer = agent.predict("y", x, id=row)
        answers.append(answer.value if data.classes else answer.median)
        if row >= DELAY:
            agent.label("y", row - DELAY, data.labels[row - DELAY])
    return answers


def _measure_all(sets: list[Data]) -> list[Result]:
    with processes(None) as spread:
        return list(spread(measure, sets))


def _by_file(results: list[Result], mode: str) -> Rows:
    yield "file", "rows", "auto", "best peer", "its error", "ratio", *MORE[mode]
    for result in results:
        (best, peer), ours = result.best(mode), result.ours[mode]
        cells = result.name, f"{result.rows:,}", figure(ours), peer, figure(best)
        yield *cells, f"{ratio([(ours, best)]):.2f}", *(result.more.get(h, "") for h in MORE[mode])
    mean = ratio((result.ours[mode], result.best(mode)[0]) for result in results)
    yield "geometric mean", "", "", "", "", f"**{mean:.2f}**", *[""] * len(MORE[mode])


def _by_peer(results: list[Result]) -> Rows:
    yield "peer", "files", *MODES
    for peer in sorted({peer for result in results for peer in result.peers}):
        ran = [result for result in results if peer in result.peers]
        ratios = (ratio((r.ours[mode], r.peers[peer][mode]) for r in ran) for mode in MODES)
        yield peer, len(ran), *(f"{one:.2f}" for one in ratios)


def at_once(sets: list[Data]) -> Rows:
    return _by_file(_measure_all(sets), "at once")


def short_sets(bench: Bench) -> list[Data]:
    """Data sets that come with River, and the tables of the experiment `id3`, shuffled."""
    found = [bundled.of_river(name) for name in RIVER]
    for name in TABLES if bench.paths("tables") else ():
        rows = table(bench.data, name)
        random.Random(0).shuffle(rows)
        examples = [({f"x{i}": v for i, v in enumerate(row[:-1])}, row[-1]) for row in rows]
        found.append(Data.of(name, examples, classes=True))
    return found


def run(bench: Bench) -> None:
    bench.table("benchmarks", "Short data sets", lambda: at_once(short_sets(bench)))
    if files := bench.files():
        results = cache(partial(_measure_all, files))
        for heading, mode in zip(["Labels at once", "Late labels", "Frozen"], MODES, strict=True):
            bench.table("benchmarks", heading, lambda mode=mode: _by_file(results(), mode))
        bench.table("benchmarks", "Beside each peer", lambda: _by_peer(results()))
