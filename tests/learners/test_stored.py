"""A stored learner is upgraded step by step, and refused if its arrays do not fit."""

import numpy as np
import pytest

from agent import Agent, AgentError, checks, state
from agent.learners.classic.linear import Lms
from agent.learners.contract import Upgrade


def taught(learner):
    agent, X = Agent(), np.random.default_rng(0).normal(size=(200, 3))
    agent.define("c", learner=learner)
    agent.learn_many("c", X, X[:, 0] * X[:, 1])
    agent.predict("c", X[0], id=0)
    return agent


def test_upgrades_run_in_order_from_the_stored_version(monkeypatch):
    first, steps = checks.stored(taught("lms")), []

    def upgrade(name):
        return Upgrade(lambda saved, context: steps.append((name, context.name)) or saved)

    monkeypatch.setattr(Lms, "upgrades", (upgrade("second"),))
    second = checks.stored(checks.restored(first))
    monkeypatch.setattr(Lms, "upgrades", (upgrade("second"), upgrade("third")))
    checks.restored(second)
    third = checks.stored(checks.restored(first))
    assert steps == [(name, "c") for name in ("second", "third", "second", "third")]
    monkeypatch.undo()
    with pytest.raises(AgentError, match="stored by a newer 'lms'"):
        checks.restored(third)


def arrays(tree, path=()):
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from arrays(value, (*path, name))
        elif isinstance(value, np.ndarray) and value.size:
            yield tree, name, (*path, name)


@pytest.mark.parametrize("learner", ["auto", "lms"])
def test_no_array_may_be_too_short(learner):
    saved, opened = state.loads(checks.stored(taught(learner))), []
    for tree, name, path in list(arrays(saved[2][0]["state"])):
        whole, tree[name] = tree[name], tree[name][..., :-1]
        try:
            checks.restored(state.dumps(saved))
            opened.append(".".join(path))
        except (ValueError, IndexError):
            pass
        tree[name] = whole
    assert opened == []
