import pytest

from agent.checks import CHECKS
from agent.learners import registry


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("learner", registry.LEARNERS)
def test_every_learner_keeps_the_contract(learner, check):
    for kind in registry.find(learner).kinds:
        check(learner, kind)
