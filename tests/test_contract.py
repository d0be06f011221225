import pytest

from agent.checks import CHECKS
from agent.learners import registry

# These fit for far longer than the checks need.
BRIEF = {"every": 100, "rows": 200}
OPTIONS = {
    **dict.fromkeys(["evolution", "annealing", "genetic", "swarm"], BRIEF | {"evaluations": 40}),
    "cascade": BRIEF | {"epochs": 5, "units": 4},
    "pruning": BRIEF | {"epochs": 3, "layers": [2], "cut": 0.7},
}


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("learner", registry.LEARNERS)
def test_every_learner_keeps_the_contract(learner, check):
    for kind in registry.find(learner).kinds:
        check(learner, kind, **OPTIONS.get(learner, {}))
