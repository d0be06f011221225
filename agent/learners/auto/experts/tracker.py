"""A Kalman filter over the inputs, the cues and the units, which tracks whatever drifts."""

from typing import Any, NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, part, scalars, settled
from agent.learners.auto.expert import Cue, Ensemble, Estimate, Expert
from agent.learners.auto.experts.units import Live, Replay, Units, train
from agent.learners.auto.workspace import LIMIT, Workspace
from agent.learners.contract import Edge, Node
from agent.learners.parts import kalman
from agent.learners.parts.kalman import Filter
from agent.learners.parts.soft_layer import Activity, forward
from agent.learners.parts.vectors import clip, copy, dot, f32, fill, local

# A weight's key is the index of a signal, or CUES plus a cue's, or UNITS plus a unit's serial.
CUES, UNITS = 1 << 20, 1 << 21
UNIT_PRIOR, LATE_UNIT_PRIOR, YOUNG = 0.04, 0.01, 1024  # The latter is for units after so many rows.
FIRST_DRIFT = 1e-6
MOST_DRIFT, MOST_LATE_DRIFT = 0.1, 1e-6  # Quick tracking misleads when labels come late.
REACH = 2.5  # Deviations, past which an error counts for less.
JUMPINESS = 0.7  # The share of the process noise that comes with large errors, as jumps do.
ALARM = 60.0  # The sum of excess errors that means a sudden change,
DOUBT = 0.1  # and the variance that this adds to its weights.
MEMORY = 2000  # Rows, of the usual squared error.


class Track(NamedTuple):
    filter: Filter
    errors: np.ndarray  # Running means of squared errors, and the alarm that they raise.


class Wiring(NamedTuple):
    signals: np.ndarray  # The indices of those that the filter reads,
    cues: np.ndarray  # and likewise.
    slot: int
    live: int  # The slot of the units' live layer, or -1 if there are no units.
    own: int  # The cues that it writes: its estimate,
    over_level: int  # less the cue `level`,
    over_forest: int  # and less the cue `forest`.
    level: int
    forest: int


class Tracker(Expert):
    estimates = {"tracker": Estimate(classes=0.4)}
    cues = dict.fromkeys(["tracker", "tracker less level", "tracker less forest"], Cue(prior=0))
    stacked = True

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state = Track(Filter.new(), scalars(lately=1.0, usual=0.0, excess=0.0, alarms=0))
        units = ensemble.experts.get("units")
        self._units = units if isinstance(units, Units) else Units(ensemble)  # Which has none.
        self._live = self._units.slots[1] if units else -1

    def resize(self) -> None:
        ensemble, outputs = self.ensemble, self.context.outputs
        cues = {
            CUES + ensemble.cues.index(name): cue
            for expert in ensemble.experts.values()
            for name in expert.cues_in_use()
            if (cue := expert.cues[name]).prior and (outputs <= 2 or not cue.of_label)
        }
        inputs, serials = ensemble.inputs.priors(self.context.columns), self._units.state.serials
        prior = UNIT_PRIOR if ensemble.count < YOUNG else LATE_UNIT_PRIOR
        priors = inputs | {key: cue.prior for key, cue in cues.items()}
        priors |= dict.fromkeys((UNITS + serials).tolist(), prior)
        still = [key for key, cue in cues.items() if not cue.of_label]
        filter = self.state.filter.reading(priors, outputs, FIRST_DRIFT, still)
        self.state = self.state._replace(filter=filter)
        reads = np.array(list(inputs), np.uint64), np.array(list(cues), np.uint64) - np.uint64(CUES)
        others = ensemble.cues.index("level"), ensemble.cues.index("forest")
        self._replay = self._units.replay
        self._wiring = Wiring._make([*reads, *self.slots, self._live, *self.cue_slots, *others])

    def run(self, work: Workspace, rows: Rows) -> None:
        _run(self.state, self._wiring, self._units.state.live, self._replay, work)

    def upkeep(self, stretch: int) -> None:
        self.ensemble.work += 2 * stretch * self.state.filter.covariance.size

    def notices_change(self) -> bool:
        alarms, self.state.errors[0]["alarms"] = self.state.errors[0]["alarms"], 0
        return bool(alarms)

    def describe(self) -> list[Node | Edge]:
        """Weights are per standard deviation of the input and of the target."""
        filter, context = self.state.filter, self.context
        strongest = filter.weights[np.abs(filter.weights).argmax(axis=0), range(len(filter.keys))]
        steps = np.diag(filter.covariance) - filter.deferred**2
        found = zip(filter.keys.tolist(), strongest.tolist(), steps.tolist(), strict=True)
        return [
            Edge(context.columns[key - 1], context.node, weight, {"step_size": step})
            for key, weight, step in found
            if 0 < key < CUES
        ]


@settled
@kernel
def _run(track: Track, wiring: Wiring, live: Live, replay: Replay, work: Workspace) -> None:
    """The units learn with it, row by row, since each needs the other's latest."""
    filter, size, units = track.filter, len(track.filter.keys), len(live.layer.means)
    z, gain, errors = local(size, f32), local(size, f32), local(len(filter.weights), f32)
    hidden, slopes, first_cue = local(units, f32), local(units, f32), len(wiring.signals)
    fill(z, 0)
    for row in range(len(work.notes)):
        signals, cues, estimate = (
            work.signals[row],
            work.cues[row],
            work.estimates[row, wiring.slot],
        )
        activity = Activity(signals, hidden, slopes, work.estimates[row, wiring.live])
        if units:
            forward(live.layer, activity, work.classes)
        for place, index in enumerate(wiring.signals):
            z[place] = signals[index]
        for place, index in enumerate(wiring.cues):
            z[first_cue + place] = cues[index]
        copy(z[first_cue + len(wiring.cues) :], hidden)
        for output in range(len(errors)):
            estimate[output] = clip(dot(z, filter.weights[output]), LIMIT)
            errors[output] = work.goals[row, output] - estimate[output]
        cues[wiring.own] = estimate[0]
        cues[wiring.over_level] = estimate[0] - cues[wiring.level]
        cues[wiring.over_forest] = estimate[0] - cues[wiring.forest]
        if work.notes[row].learned:
            _follow(track, z, gain, errors, work.notes[row].seen, work.late)
        if units:
            train(live, replay, activity, errors, work, row)


@part
def _follow(
    track: Track, z: np.ndarray, gain: np.ndarray, errors: np.ndarray, seen: int, late: bool
) -> None:
    filter, means, square = track.filter, track.errors[0], dot(errors, errors) / len(errors)
    if _alarm(means, square, seen):
        kalman.inflate(filter, DOUBT)
    means.lately += 0.01 * (square - means.lately)
    jump = min(square / (means.lately + 1e-9), kalman.MOST_SURPRISE)
    projected = kalman.project(filter, z, gain, 1 + JUMPINESS * (jump - 1))
    variance = kalman.innovation(filter, square, projected, REACH)
    kalman.correct(filter, z, gain, errors, variance, MOST_LATE_DRIFT if late else MOST_DRIFT)


@part
def _alarm(means: Any, square: float, seen: int) -> bool:
    """Page's CUSUM test for a run of squared errors far above the usual ones."""
    means.excess = max(means.excess + min(square / (means.usual + 1e-4), 8.0) - 3, 0.0)
    means.usual += (square - means.usual) / min(seen + 1, MEMORY)
    if means.excess < ALARM:
        return False
    means.excess, means.alarms = 0.0, means.alarms + 1
    return True
