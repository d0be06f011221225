"""The default learner: a rule answers for as long as it does as well as the network."""

import math

import numpy as np

from agent import state
from agent.inputs.rows import Rows
from agent.kernels import kernel, scalars
from agent.learners.auto.network import Network
from agent.learners.auto.rule.buffer import error_of
from agent.learners.auto.rule.drawing import written
from agent.learners.auto.rule.learner import NO_RIVAL, Rule
from agent.learners.contract import Context, Edge, Learner, Node
from agent.state import State

# The rule's lead is the mistakes that it has saved, or the like for numbers. It takes over at
# START and gives way below 0, so each turn that it did not earn costs about START mistakes.
FLOOR, START, CEILING = -100.0, 2.0, 8.0
STRETCH = 256  # The network falls asleep only at multiples of this count of examples:
FLAWLESS = 128  # after this many right answers in a row,
PATIENCE = 1024  # or, where labels are noisy, after this many examples with the rule in front.
NOISY = 0.12  # A rule that errs more often may only be as good as a young network.
FICKLE = 4  # After so many short-lived rules, the network answers until the examples have doubled.
FIRST_TURN = 512  # Examples for which rules that are on offer keep other parents from being tried.


class Auto(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._rule, self._network = Rule(context), Network(context)
        self._rule.answer(False)
        self._contest = scalars(lead=0.0, scale=0.0)
        self._classes = context.kind == "class"
        self._examples = 0
        self._asleep = False
        self._slept = 0  # Examples that the network has not seen.
        self._since = 0  # The count of examples when the rule last took over, or was doubted.
        self._beaten = -1  # The count in the id of the last unit that had to give way.
        self._barred = 0  # The count of examples before which the rule may not take over.

    @property
    def _answering(self) -> bool:
        return self._rule.progress.answering

    @property
    def _eligible(self) -> bool:
        return bool(self._rule.unit.terms) and self._examples >= self._barred

    def resize(self) -> None:
        self._rule.resize()
        self._network.resize()
        if self._answering and not self._rule.applies:
            self._hand_over(False)

    def learn(self, rows: Rows, targets: np.ndarray) -> np.ndarray:
        if not self._rule.applies:
            self._examples += len(targets)
            events = len(self.context.events)
            outputs = self._network.learn(rows, targets)
            self._redate(events)
            return outputs
        outputs = self._learn_stretch(rows, targets)
        if len(outputs) == len(targets):
            return outputs
        pieces, start = [outputs], len(outputs)
        while start < len(targets):
            pieces.append(self._learn_stretch(rows.between(start, rows.size), targets[start:]))
            start += len(pieces[-1])
        return np.concatenate(pieces)

    def _learn_stretch(self, rows: Rows, targets: np.ndarray) -> np.ndarray:
        """Learn the leading rows, up to where the network might wake or fall asleep."""
        count = STRETCH - self._examples % STRETCH
        if count < len(targets):
            rows, targets = rows.between(0, count), targets[:count]
        outputs = np.empty((len(targets), len(self.context.classes) or 2))
        if self._asleep:
            stop, due = self._rule.advance(rows.values, targets, NO_RIVAL, outputs, 0)
            self._examples += stop
            self._slept += stop
            if due:
                outputs = outputs[:stop]
                self._review()
        else:
            events = len(self.context.events)
            theirs = self._network.learn(rows, targets)
            self._redate(events)
            self._compete(rows, targets, theirs, outputs)
        if not self._examples % STRETCH:
            self._settle()
        return outputs

    def _compete(
        self, rows: Rows, targets: np.ndarray, theirs: np.ndarray, outputs: np.ndarray
    ) -> None:
        """Have the rule learn the rows too, and leave the leader's answers in `outputs`."""
        start = 0
        while start < len(targets):
            stop, due = self._rule.advance(rows.values, targets, theirs, outputs, start)
            while start < stop:
                start = self._judge(targets, theirs, outputs, start, stop)
            if due:
                self._review()

    def _judge(
        self, targets: np.ndarray, theirs: np.ndarray, ours: np.ndarray, start: int, stop: int
    ) -> int:
        """Judge rows up to `stop`, or until the lead changes hands. Return where it stopped."""
        flags = self._classes, self._answering, self._eligible
        reached, turned = _follow(self._contest, targets, theirs, ours, *flags, start, stop)
        self._examples += reached - start
        if turned:
            self._hand_over(not self._answering)
        return reached

    def _review(self) -> None:
        """Let the rule search. One that explains the buffer need not earn its lead row by row."""
        rule = self._rule
        alarmed = rule.review()
        if rule.progress.fickle >= FICKLE:  # Tracking is the network's job, and far cheaper there.
            rule.progress.fickle, self._barred = 0, 2 * self._examples + PATIENCE
        challenges = self._eligible and rule.unit.id[1] != self._beaten
        if self._answering and not self._eligible:
            self._hand_over(False)
        elif self._answering and alarmed:
            self._asleep, self._since = False, self._examples
            self._contest["lead"] = min(self._contest["lead"][0], START)
        elif not self._answering and challenges and rule.is_ahead():
            self._hand_over(True)
        rule.watch()

    def _hand_over(self, answering: bool) -> None:
        self._rule.answer(answering)
        self._asleep, self._since = False, self._examples
        if answering:
            self._contest["lead"] = START
            self.context.emit("explained", self._examples, rule=written(self._rule.unit))
        else:
            self._beaten = self._rule.unit.id[1]
            self.context.emit("unexplained", self._examples)

    def _settle(self) -> None:
        """Against a rule that errs, the network gets a fifth of each doubling of the examples."""
        rule, examples = self._rule, self._examples
        if self._answering:
            flawless = rule.streak >= FLAWLESS and rule.progress.precise and not rule.progress.runs
            retrial = examples < 1.2 * (1 << examples.bit_length() - 1)
            settled = examples - self._since >= PATIENCE and rule.rate < NOISY
            self._asleep = flawless or (settled and not retrial)
            rule.watch()

    def _redate(self, first: int) -> None:
        """The network dates its events by the examples that it has seen itself."""
        events = self.context.events
        for index in range(first, len(events)):
            example, type, details = events[index]
            events[index] = example + self._slept, type, details

    def predict(self, rows: Rows) -> np.ndarray:
        return (self._rule if self._rule.progress.answering else self._network).predict(rows)

    def memo(self, row: Rows) -> np.ndarray:
        """Two outputs of the rule, two of the network, and the network's own memo."""
        if self._asleep:
            return np.zeros(0)
        answers = np.zeros((2, 2))
        for index, learner in enumerate((self._rule, self._network) if self._rule.applies else ()):
            outputs = learner.predict(row)[0]
            answers[index, : len(outputs)] = outputs
        return np.concatenate([answers.ravel(), self._network.memo(row)])

    def learn_late(self, row: Rows, target: np.ndarray, memo: np.ndarray) -> None:
        if self._asleep:
            self.learn(row, target)
            return
        events = len(self.context.events)
        self._network.learn_late(row, target, np.array(memo[4:]))
        self._redate(events)
        if not self._rule.applies:
            self._examples += 1
            return
        ours, theirs = np.array(memo[:4]).reshape(2, 1, 2) if len(memo) else (NO_RIVAL, NO_RIVAL)
        outputs = np.empty((1, len(self.context.classes) or 2))
        _, due = self._rule.advance(row.values, target, theirs, outputs, 0)
        if len(memo):
            self._judge(target, theirs, ours, 0, 1)
        else:
            self._examples += 1
        if due:
            self._review()
        if not self._examples % STRETCH:
            self._settle()

    @property
    def wants_parents(self) -> bool:
        rule = self._rule
        if self._answering or (rule.applies and self._examples < FIRST_TURN and rule.has_offers):
            return False
        return self._network.wants_parents

    def describe(self) -> list[Node | Edge]:
        return (self._rule if self._answering else self._network).describe()

    @property
    def work(self) -> int:
        return self._rule.work + self._network.work

    def retire(self) -> None:
        self._rule.retire()
        self._network.retire()

    def export(self) -> State:
        return {
            "rule": self._rule.export(),
            "network": self._network.export(),
            "contest": state.export(self._contest),
            "counts": [self._examples, self._asleep, self._slept, self._since, self._beaten],
            "barred": self._barred,
        }

    def restore(self, saved: State) -> None:
        self._rule.restore(saved["rule"])
        self._network.restore(saved["network"])
        self._contest = state.restore(self._contest, saved["contest"])
        self._examples, self._asleep, self._slept, self._since, self._beaten = saved["counts"]
        self._barred = saved["barred"]


@kernel
def _follow(
    contests: np.ndarray,
    targets: np.ndarray,
    theirs: np.ndarray,
    ours: np.ndarray,
    classes: bool,
    answering: bool,
    eligible: bool,
    start: int,
    stop: int,
) -> tuple[int, bool]:
    """lead += (the network's error - the rule's) / scale. `ours` gets the leader's answers."""
    contest = contests[0]
    for row in range(start, stop):
        gain = error_of(theirs[row], targets[row], classes)
        gain -= error_of(ours[row], targets[row], classes)
        if gain and not classes:  # The scale is the usual size of a difference.
            contest.scale += min(abs(gain) - contest.scale, 20 * contest.scale) / 50
            contest.scale = contest.scale if contest.scale else abs(gain)
            gain = min(gain / (2 * contest.scale), START)
        if gain == gain:
            contest.lead = min(max(contest.lead + gain, FLOOR), CEILING if eligible else 0.0)
        if not answering:
            for output in range(ours.shape[1]):
                ours[row, output] = theirs[row, output] if output < theirs.shape[1] else math.nan
        if contest.lead < 0 if answering else contest.lead >= START:
            return row + 1, True
    return stop, False
