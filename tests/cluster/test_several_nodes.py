import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import streams
from agent import Agent
from benchmarks.nodes import doomed, fleet, status, until
from clients import AgentError, Client
from tests.daemons import COMMAND, ROOT


def command(*arguments):
    done = subprocess.run([*COMMAND, *map(str, arguments)], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def lesson(api, seed):
    X = np.random.default_rng(seed).normal(size=(12, 3))
    return api.learn_many("y", X, X[:, 0] * seed).values.tolist()[1:]


def test_a_thousand_agents_answer_as_lone_ones_do(ray, folder):
    probe, expected = [[0.5, -1.0, 2.0]], []
    with fleet(folder, "--address", ray.address, "--idle", 2) as daemon:
        for seed in range(1000):
            with Agent() as lone, Client(daemon.endpoint, agent=f"shop-{seed}") as client:
                assert lesson(client, seed) == lesson(lone, seed)
                expected.append(lone.predict_many("y", probe)[0])
        found = status(daemon)
        assert len(found["agents"]) == 1000 and found["agents"][0]["rate"] is None
        assert len({worker["node"] for worker in found["workers"]}) == 3
        for seed, answer in enumerate(expected):
            with Client(daemon.endpoint, agent=f"shop-{seed}") as client:
                assert client.predict_many("y", probe)[0] == answer


def test_experiments_give_the_same_results_on_a_cluster(ray, tmp_path):
    reproduce = "reproduce", "step-sizes", "--quick", "--seeds", 2, "--json", "--out", tmp_path
    assert command(*reproduce, "--address", ray.address) == command(*reproduce)
    path = tmp_path / "rows.csv"
    path.write_text("a,y\n" + "".join(f"{n % 7},{n % 7 > 2}\n" for n in range(200)))
    compare = "compare", path, "--target", "y", "--learner", "lms", "--learner", "auto", "--json"
    spread, alone = command(*compare, "--address", ray.address), command(*compare)
    for report in (*spread["learners"], *alone["learners"]):
        del report["seconds"]
    assert spread == alone


def test_a_node_that_is_killed_in_mid_stream_loses_and_doubles_nothing(ray, folder):
    X, y = (np.concatenate(a) for a in zip(*streams.geoff(0, 150_000).chunks(), strict=True))
    with (
        fleet(folder, "--address", ray.address, endpoint="tcp://127.0.0.1:*") as daemon,
        ThreadPoolExecutor() as pool,
    ):
        name, node = doomed(daemon, ray)
        writer, reader = (Client(daemon.endpoint, 120, agent=name) for _ in range(2))
        answers = pool.submit(writer.learn_many, "y", X, y)
        assert until(lambda: reader.stats()["examples"]) < len(y) / 2
        ray.remove_node(node, allow_graceful=False)
        assert not answers.done()
        assert list(answers.result()) == list(Agent().learn_many("y", X, y))
        assert reader.stats("y")["examples"] == len(y)
        assert node.node_id not in {worker["node"] for worker in status(daemon)["workers"]}
        with pytest.raises(AgentError, match="another agent is using"):
            Agent(daemon.state / "agents" / name)
