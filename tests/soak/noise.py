"""Random labels, and a new category in every row. The state must stop growing."""

import numpy as np

from agent import Agent, checks

STAGES = 10


def run(folder, rows):
    rng, size, sizes = np.random.default_rng(0), rows // STAGES, []
    with Agent(folder) as agent:
        for stage in range(STAGES):
            X = {"a": rng.normal(size=size), "id": [f"{stage}/{row}" for row in range(size)]}
            agent.learn_many("noise", X, rng.random(size) < 0.5)
            sizes.append(len(checks.stored(agent)))
    assert max(sizes[STAGES // 2 :]) <= 1.05 * max(sizes[: STAGES // 2]), sizes
    return {"bytes of state": sizes}
