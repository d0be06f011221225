"""Greedy search for the parents that describe a problem most briefly."""

from collections.abc import Collection

import numpy as np

from agent.learners.auto.rule.problem import LAYER, PARENTS, Choice, Description, Problem

BRANCHES = 3  # Candidates fitted at each step, besides the best raw input.
PATIENCE = 2  # Steps without gain.
PERFECT = 2.0  # Bits of loss that no further parent can pay for.
FINALISTS = 3
PAIRS = 6  # More finalists: logistic regression underrates a rare "and" among wrong labels.
SLACK = 8.0  # Bits by which a unit may lose to the constant and still have its neighbours tried.


def shortest(problem: Problem, current: Choice, thorough: bool) -> Description:
    """Climb from nothing; if thorough, also from the current parents and without them."""
    search = _Search(problem, BRANCHES if thorough else 1)
    search.climb((), ())
    if thorough and current:
        search.climb(current, ())
        search.climb((), current)
    ranked = sorted(search.seen, key=lambda choice: (search.guide(choice), choice))
    finalists = [current, ranked[0]]
    if thorough:  # Wrong labels make the guide favour too many parents, so try each smaller size.
        by_size = {len(choice): choice for choice in reversed(ranked)}
        finalists += ranked[1:FINALISTS] + [by_size[k] for k in by_size if k < len(ranked[0])]
        finalists += [choice for choice in ranked if len(choice) == 2][:PAIRS]
    # The constant competes last, since `lead_over` orders only the others consistently.
    constant = problem.describe(())
    best = search.best_of(constant._replace(length=constant.length + SLACK), finalists)
    while thorough and (better := search.best_of(best, search.neighbours(best.choice))) is not best:
        best = better
    return best if best.unit.terms and best.lead_over(constant) > 0 else constant


class _Search:
    def __init__(self, problem: Problem, branches: int) -> None:
        self._problem, self._branches = problem, branches
        self.seen: dict[Choice, float] = {}
        self._expanded: set[tuple[Choice, Choice]] = set()

    def guide(self, choice: Choice) -> float:
        if choice not in self.seen:
            self.seen[choice] = self._problem.fit(choice).guide
        return self.seen[choice]

    def climb(self, choice: Choice, banned: Choice) -> None:
        """Add the best parent, drop parents while that helps, and go on while there is gain."""
        choice = self._pruned(choice, -1)
        lowest, idle = self.guide(choice), 0
        while idle < PATIENCE and len(choice) < PARENTS and (choice, banned) not in self._expanded:
            self._expanded.add((choice, banned))
            if self._problem.fit(choice).loss < PERFECT or self._problem.cost(choice) > lowest:
                return
            if not (options := self._extensions(choice, banned)):
                return
            added = min(options, key=lambda index: self.guide(options[index]))
            choice = self._pruned(options[added], added)
            idle = 0 if self.guide(choice) < lowest else idle + 1
            lowest = min(lowest, self.guide(choice))

    def _pruned(self, choice: Choice, kept: int) -> Choice:
        while len(choice) > 1 and (self._branches > 1 or self._problem.fit(choice).loss < PERFECT):
            smaller = min((_without(choice, i) for i in choice if i != kept), key=self.guide)
            if self.guide(smaller) >= self.guide(choice):
                break
            choice = smaller
        return choice

    def _extensions(self, choice: Choice, banned: Collection[int]) -> dict[int, Choice]:
        """The most promising additions. Of candidates that say the same, only the cheapest."""
        problem = self._problem
        gains = problem.gains(choice)
        gains[[*choice, *banned]] = 0.0
        order = np.argsort(problem.costs - gains, kind="stable")
        order = order[gains[order] > 1e-6]
        picks: dict[str, int] = {}
        for index in order.tolist():
            picks.setdefault(f"{gains[index]:.5g}", index)
            if len(picks) == self._branches:
                break
        indices = [*picks.values(), *order[problem.is_input[order]][:1].tolist()]
        return {index: tuple(sorted((*choice, index))) for index in indices}

    def neighbours(self, choice: Choice) -> list[Choice]:
        """The choice with each parent in turn left out, or replaced."""
        found = []
        for index in choice:
            rest = _without(choice, index)
            found += [rest, *self._extensions(rest, [index]).values()]
        return found

    def best_of(self, best: Description, choices: list[Choice]) -> Description:
        for choice in choices:
            if self._problem.cost(choice) < best.length + LAYER * (best.unit.depth - 1):
                found = self._problem.describe(choice)
                best = found if found.unit.terms and found.lead_over(best) > 1e-6 else best
        return best


def _without(choice: Choice, index: int) -> Choice:
    return tuple(other for other in choice if other != index)
