"""What the last few labelled rows say about the next one."""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars, settled
from agent.learners.auto.network.senses import as_goal
from agent.learners.auto.network.sheet import (
    BIAS,
    FOLLOWER,
    FOREST,
    GRADUAL,
    JUMP,
    LAGGED,
    LAST,
    LEARN,
    LIMIT,
    PAST,
    QUICK,
    RUN,
    TOKENS,
    Sheet,
)
from agent.learners.parts.vectors import clip, copy, f32
from agent.state import grown

RATES = (1.0, 0.4, 0.05, 2e-4)  # Of the label's traces. The last gives the classes' shares.
INPUT_RATE, RESIDUAL_RATE, FOLLOWER_RATE, RUN_DECAY = 0.05, 0.15, 0.02, 0.998
RUNS = 64  # Longer runs of one class are counted as this long.
TABLE_CLASSES = 64  # With more, there are no tables of class against class.
SPAN = 1024  # Labels in which a season is looked for.

# The recalled cells, all about the first output. A class has a run where a number has a season.
LEVEL, QUICK_GAP, GRADUAL_GAP, TREES, WORDS, RESIDUAL, LINGERING, STEP = range(8)
SEASON, SEASON_STEP, LEAP = range(8, 11)


class History(NamedTuple):
    traces: np.ndarray  # (RATES, outputs), in the target's own units.
    series: np.ndarray  # The last labels, in a ring.
    followers: np.ndarray  # How often each class has lately followed each other.
    runs: np.ndarray  # (RUNS, 2): how often a run of each length ended, and went on.
    lagged: np.ndarray  # The inputs whose movements are followed,
    input_traces: np.ndarray  # and their traces.
    last_signals: np.ndarray
    latest: np.ndarray

    @classmethod
    def new(cls) -> "History":
        tables = np.zeros((0, 0), f32), np.zeros((RUNS, 2), f32)
        inputs = np.zeros(0, np.int64), np.zeros(LAGGED, f32), np.zeros(0, f32)
        latest = scalars(
            count=0,
            label=0,
            run=0,
            season=1,
            step=0.0,
            residual=0.0,  # Of the steady forest,
            lingering=0.0,  # and its trace.
            leap=0.0,  # The usual log distance from one row to the next.
            stays=0.5,  # How often a class repeats.
        )
        return cls(np.zeros((len(RATES), 0)), np.zeros(SPAN), *tables, *inputs, latest)

    def resized(self, numbers: list[int], columns: int, outputs: int) -> "History":
        side = min(outputs, TABLE_CLASSES)
        return self._replace(
            traces=grown(self.traces, len(RATES), outputs),
            followers=grown(self.followers, side, side),
            lagged=np.array(numbers[:LAGGED], np.int64),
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


@settled
@kernel
def recall(history: History, sheet: Sheet) -> None:
    """Fill in the cells and the experts that come from the past, and move on by each label."""
    latest = history.latest[0]
    for row in range(len(sheet.cells)):
        cells, signals = sheet.cells[row], sheet.signals[row, BIAS + 1 :]
        leap = _recall_inputs(history, signals, cells)
        cells[LEAP] = clip(leap - latest.leap, 5.0) / 2
        _recall_labels(history, sheet, row)
        if sheet.classes:
            _recall_runs(history, cells, sheet.estimates[row])
        else:
            _recall_season(history, sheet.frames[row], cells, sheet.estimates[row])
        if sheet.wants[LEARN, row]:
            for i, column in enumerate(history.lagged):
                history.input_traces[i] += INPUT_RATE * (signals[column] - history.input_traces[i])
            copy(history.last_signals, signals)
            latest.leap += (leap - latest.leap) / min(latest.count + 1, 200)
            _keep_label(history, sheet, row)
            if sheet.classes:
                _keep_run(history, sheet.goals[row], int(sheet.targets[row]))
            latest.count += 1


@part
def _recall_inputs(history: History, signals: np.ndarray, cells: np.ndarray) -> float:
    """Note how the inputs moved, and return the log distance from the last row."""
    for i, column in enumerate(history.lagged):
        cells[PAST + 2 * i] = signals[column] - history.last_signals[column]
        cells[PAST + 2 * i + 1] = signals[column] - history.input_traces[i]
    distance = f32(1e-6)
    for i in range(len(signals)):
        distance += (signals[i] - history.last_signals[i]) ** 2
    return math.log(distance)


@part
def _recall_labels(history: History, sheet: Sheet, row: int) -> None:
    latest, cells, estimates = history.latest[0], sheet.cells[row], sheet.estimates[row]
    frame, middle = sheet.frames[row], 0.5 * sheet.classes
    for index, expert in enumerate((LAST, QUICK, GRADUAL)):
        for output in range(estimates.shape[1]):
            estimates[expert, output] = as_goal(history.traces[index, output], frame)
    cells[LEVEL] = estimates[LAST, 0] - middle
    cells[QUICK_GAP] = estimates[QUICK, 0] - estimates[LAST, 0]
    cells[GRADUAL_GAP] = estimates[GRADUAL, 0] - estimates[LAST, 0]
    cells[TREES], cells[WORDS] = estimates[FOREST, 0] - middle, estimates[TOKENS, 0] - middle
    gain = 1 / frame[1] if frame[1] > 0 else 0.0
    cells[RESIDUAL] = clip(latest.residual * gain, LIMIT)
    cells[LINGERING] = clip(latest.lingering * gain, LIMIT)
    cells[STEP] = clip(latest.step * gain, LIMIT)


@part
def _recall_season(
    history: History, frame: np.ndarray, cells: np.ndarray, estimates: np.ndarray
) -> None:
    """A number's last three experts: the forest put right in two ways, and a season's step."""
    then = history.latest[0].count - history.latest[0].season
    cells[SEASON] = as_goal(history.series[then % SPAN], frame)
    cells[SEASON_STEP] = cells[SEASON] - as_goal(history.series[(then - 1) % SPAN], frame)
    estimates[FOLLOWER, 0] = cells[TREES] + cells[RESIDUAL]
    estimates[RUN, 0] = cells[TREES] + cells[LINGERING]
    estimates[JUMP, 0] = cells[LEVEL] + cells[SEASON_STEP]


@part
def _recall_runs(history: History, cells: np.ndarray, estimates: np.ndarray) -> None:
    """What tends to follow the class; and whether its run goes on, by length and by leap."""
    latest, outputs = history.latest[0], estimates.shape[1]
    ended, went_on = history.runs[min(latest.run, RUNS - 1)]
    stays = (went_on + 3 * latest.stays) / (ended + went_on + 3)
    cells[SEASON] = math.log(1 + latest.run) / 4
    for output in range(outputs):
        last = output == latest.label
        estimates[RUN, output] = stays if last else (1 - stays) / max(outputs - 1, 1)
        estimates[JUMP, output] = -cells[LEAP] if last else 0.0
        if outputs <= TABLE_CLASSES:
            estimates[FOLLOWER, output] = history.followers[latest.label, output]


@part
def _keep_label(history: History, sheet: Sheet, row: int) -> None:
    latest, traces, before = history.latest[0], history.traces, history.traces[0, 0]
    for index, least in enumerate(RATES):
        rate = max(least, 1 / (latest.count + 1))
        for output in range(traces.shape[1]):
            value = sheet.goals[row, output] if sheet.classes else sheet.targets[row]
            traces[index, output] += rate * (value - traces[index, output])
    latest.step = traces[0, 0] - before if latest.count else 0.0
    latest.residual = (sheet.goals[row, 0] - sheet.estimates[row, FOREST, 0]) * sheet.frames[row, 1]
    latest.lingering += RESIDUAL_RATE * (latest.residual - latest.lingering)
    history.series[latest.count % SPAN] = sheet.targets[row]


@part
def _keep_run(history: History, goals: np.ndarray, label: int) -> None:
    latest = history.latest[0]
    stayed, counts = int(label == latest.label), history.runs[min(latest.run, RUNS - 1)]
    counts[0], counts[1] = counts[0] * RUN_DECAY, counts[1] * RUN_DECAY
    counts[stayed] += 1
    latest.stays += (stayed - latest.stays) / min(latest.count + 2, 1000)
    if len(goals) <= TABLE_CLASSES:
        followers = history.followers[latest.label]
        for output in range(len(goals)):
            followers[output] += FOLLOWER_RATE * (goals[output] - followers[output])
    latest.label, latest.run = label, latest.run * stayed + 1
