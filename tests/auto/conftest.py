import numpy as np
import pytest

from agent import Agent


@pytest.fixture
def agent():
    return Agent()


@pytest.fixture
def random():
    return np.random.default_rng(0)
