"""What the last few labelled rows say about the next one."""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars
from agent.learners.auto.network.maths import clip, f32
from agent.learners.auto.network.sheet import (
    BIAS,
    FOLLOWER,
    FOREST,
    GRADUAL,
    JUMP,
    LAGGED,
    LAST,
    PAST,
    QUICK,
    RUN,
    TOKENS,
    Sheet,
)
from agent.state import grown

RATES = (1.0, 0.4, 0.05, 2e-4)  # Of the traces of the label.
RUNS = 64  # Longer runs of one class are counted as this long.
TABLE_CLASSES = 64  # With more, there are no tables of class against class.
SPAN = 1024  # Labels in which a season is looked for.


class History(NamedTuple):
    traces: np.ndarray  # (RATES, outputs), in the target's own units.
    series: np.ndarray  # The last labels of a number, in a ring.
    followers: np.ndarray  # How often each class came next, when each other class's run ended.
    runs: np.ndarray  # (RUNS, 2): how often a run of each length ended, and went on.
    lagged: np.ndarray  # The inputs whose movements are followed,
    previous: np.ndarray  # and their last signals and traces: (2, LAGGED).
    last_signals: np.ndarray
    latest: np.ndarray

    @classmethod
    def new(cls) -> "History":
        latest = scalars(
            count=0,
            label=0,
            run=0,
            season=1,
            residual=0.0,
            lingering=0.0,
            jump=0.0,
            stays=0.5,
            step=0.0,
        )
        tables = np.zeros((0, 0), f32), np.zeros((RUNS, 2), f32)
        signals = np.zeros(0, np.int64), np.zeros((2, LAGGED), f32), np.zeros(0, f32)
        return cls(np.zeros((len(RATES), 0)), np.zeros(SPAN), *tables, *signals, latest)

    def resized(self, lagged: list[int], columns: int, outputs: int) -> "History":
        side = min(outputs, TABLE_CLASSES)
        return self._replace(
            traces=grown(self.traces, len(RATES), outputs),
            followers=grown(self.followers, side, side),
            lagged=np.array(lagged[:LAGGED], np.int64),
            last_signals=grown(self.last_signals, columns),
        )

    def find_season(self) -> None:
        """Pick the lag at which the label's changes repeat best."""
        count = int(self.latest["count"][0])
        changes = np.diff(np.roll(self.series, -count)[-count:])
        changes = np.sign(changes) * np.sqrt(np.abs(changes))
        power = np.abs(np.fft.rfft(changes - changes.mean(), 2 * SPAN)) ** 2
        repeats = np.fft.irfft(power)[2 : len(changes) // 3]
        self.latest["season"] = 2 + np.argmax(repeats / (len(changes) - np.arange(len(repeats))))


@kernel
def recall(history: History, classes: bool, sheet: Sheet) -> None:
    """Fill in the cells and the experts that come from the past, and move on by each label."""
    for row in range(len(sheet.cells)):
        cells, signals = sheet.cells[row], sheet.signals[row, BIAS + 1 :]
        jump = _recall_inputs(history, signals, cells)
        _recall_labels(history, classes, jump, sheet, row)
        if sheet.learning[row]:
            _keep_inputs(history, signals, jump)
            _keep_label(history, classes, sheet, row)


@part
def _recall_inputs(history: History, signals: np.ndarray, cells: np.ndarray) -> float:
    """Note how the inputs moved, and return the log distance from the last row."""
    for i, column in enumerate(history.lagged):
        cells[PAST + 2 * i] = signals[column] - history.previous[0, i]
        cells[PAST + 2 * i + 1] = signals[column] - history.previous[1, i]
    distance = f32(1e-6)
    for i in range(len(signals)):
        distance += (signals[i] - history.last_signals[i]) ** 2
    return math.log(distance)


@part
def _keep_inputs(history: History, signals: np.ndarray, jump: float) -> None:
    for i, column in enumerate(history.lagged):
        history.previous[0, i] = signals[column]
        history.previous[1, i] += 0.04 * (signals[column] - history.previous[1, i])
    for i in range(len(signals)):
        history.last_signals[i] = signals[i]
    latest = history.latest[0]
    latest.jump += (jump - latest.jump) / min(latest.count + 1, 200)


@part
def _recall_labels(history: History, classes: bool, jump: float, sheet: Sheet, row: int) -> None:
    latest, cells, estimates = history.latest[0], sheet.cells[row], sheet.estimates[row]
    mean, scale = sheet.frames[row]
    gain = 1 / scale if scale > 0 else 0.0
    for index, expert in enumerate((LAST, QUICK, GRADUAL)):
        for output in range(estimates.shape[1]):
            estimates[expert, output] = clip((history.traces[index, output] - mean) * gain, 30.0)
    last, middle = estimates[LAST, 0], 0.5 if classes else 0.0
    cells[0], cells[1], cells[2] = (
        last - middle,
        estimates[QUICK, 0] - last,
        estimates[GRADUAL, 0] - last,
    )
    cells[3], cells[4] = estimates[FOREST, 0] - middle, estimates[TOKENS, 0] - middle
    cells[5], cells[6] = clip(latest.residual * gain, 30.0), clip(latest.lingering * gain, 30.0)
    cells[7] = clip(latest.step * gain, 30.0)
    cells[10] = clip(jump - latest.jump, 5.0) / 2
    if classes:
        cells[8] = math.log(1 + latest.run) / 4
        _recall_runs(history, cells[10], estimates)
    else:
        then = history.series[(latest.count - latest.season) % SPAN]
        before = history.series[(latest.count - latest.season - 1) % SPAN]
        cells[8], cells[9] = clip((then - mean) * gain, 30.0), clip((then - before) * gain, 30.0)
        estimates[FOLLOWER, 0], estimates[RUN, 0] = cells[3] + cells[5], cells[3] + cells[6]
        estimates[JUMP, 0] = last + cells[9]


@part
def _recall_runs(history: History, jump: float, estimates: np.ndarray) -> None:
    """Whether the run goes on, by its length and by the inputs' jump; and what would follow it."""
    latest, outputs = history.latest[0], estimates.shape[1]
    ended, went_on = history.runs[min(latest.run, RUNS - 1)]
    stays = (went_on + 3 * latest.stays) / (ended + went_on + 3)
    tabled = outputs <= TABLE_CLASSES
    for output in range(outputs):
        last = output == latest.label
        estimates[RUN, output] = stays if last else (1 - stays) / max(outputs - 1, 1)
        estimates[JUMP, output] = -jump if last else 0.0
        estimates[FOLLOWER, output] = history.followers[latest.label, output] if tabled else 0.0


@part
def _keep_label(history: History, classes: bool, sheet: Sheet, row: int) -> None:
    latest, target = history.latest[0], sheet.targets[row]
    scale = sheet.frames[row, 1]
    lead = sheet.goals[row, 0] if classes else target
    latest.step = lead - history.traces[0, 0] if latest.count else 0.0
    for index, rate in enumerate(RATES):
        for output in range(history.traces.shape[1]):
            value = sheet.goals[row, output] if classes else target
            history.traces[index, output] += max(rate, 1 / (latest.count + 1)) * (
                value - history.traces[index, output]
            )
    latest.residual = (sheet.goals[row, 0] - sheet.estimates[row, FOREST, 0]) * scale
    latest.lingering += 0.15 * (latest.residual - latest.lingering)
    history.series[latest.count % SPAN] = target
    if classes:
        label = int(target)
        stayed = int(label == latest.label)
        counts = history.runs[min(latest.run, RUNS - 1)]
        counts[0], counts[1] = counts[0] * 0.998, counts[1] * 0.998
        counts[stayed] += 1
        latest.stays += (stayed - latest.stays) / min(latest.count + 2, 1000)
        if history.traces.shape[1] <= TABLE_CLASSES:
            followers = history.followers[latest.label]
            for output in range(len(followers)):
                followers[output] += 0.02 * (sheet.goals[row, output] - followers[output])
        latest.label, latest.run = label, latest.run * stayed + 1
    latest.count += 1
