"""A daemon that is killed, or runs out of room."""

import asyncio
import itertools
import resource
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from agent import Agent
from clients import AgentError, AsyncClient, Client
from tests.daemons import COMMAND, ROOT, Daemon


def test_kills_lose_and_double_nothing(folder):
    from tests.soak import kills  # Which loads the kernels.

    kills.run(folder, rounds=5)


def test_a_full_disk_gives_errors_and_loses_nothing(folder):
    """A limit on the size of files makes the daemon's writes fail as a full disk would."""
    X, learned = np.random.default_rng(0).normal(size=(20_000, 20)), 0
    with Daemon(folder) as daemon, Client(daemon.endpoint) as client:
        client.define("c", learner="autostep")
        for rows, room in [(10, 200_000), (20_000, 600_000), (10, 0)]:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (room, -1))
            errors = 0
            while errors < 3:
                try:
                    learned += len(client.learn_many("c", X[:rows], X[:rows, 0]))
                except AgentError as error:
                    assert error.code == "storage" and "room" in str(error)
                    learned, errors = learned + (error.row or 0), errors + 1
                assert client.stats("c")["examples"] == learned
        assert client.backup(folder / "backup") > 0
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        learned += len(client.learn_many("c", X[:10], X[:10, 0]))
        daemon.kill()
        daemon.start()
        assert client.stats("c")["examples"] == learned > 10


def test_only_a_request_that_was_sent_has_an_unknown_outcome(folder):
    with Daemon(folder) as daemon, Client(daemon.endpoint) as client:
        client.stats()
        daemon.process.send_signal(signal.SIGSTOP)
        client.timeout = 0.3
        with pytest.raises(AgentError) as sent:
            client.learn("c", [1.0], 1.0)
        daemon.kill()
        with pytest.raises(AgentError) as unsent:
            client.learn("c", [1.0], 1.0)
    assert (sent.value.code, unsent.value.code) == ("timeout", "unreachable")


def test_two_daemons_never_share_a_folder(shared_daemon, folder):
    arguments = ["serve", "--state", shared_daemon.state, "--bind", f"ipc://{folder}/socket"]
    done = subprocess.run([*COMMAND, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and "another agent is using" in done.stderr


FORKING = """
import os, sys
from agent import Agent, AgentError
from clients import Client

client, agent = Client(sys.argv[1]), Agent(sys.argv[2])
for api in (client, agent):
    api.define("c", learner="autostep")
if not os.fork():
    client.learn("c", [1.0], 1.0)
    try:
        agent.stats()
    except AgentError:
        del agent, api
        sys.exit(7)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
for api in (client, agent):
    api.learn("c", [1.0], 1.0)
os._exit(0)
"""


def test_a_forked_child_does_its_parent_no_harm(client, tmp_path):
    subprocess.run([sys.executable, "-c", FORKING, client.endpoint, tmp_path], cwd=ROOT, check=True)
    with Agent(tmp_path) as agent:
        assert (client.stats("c")["examples"], agent.stats("c")["examples"]) == (2, 1)


def test_the_source_of_a_batch_may_use_the_same_client(client):
    def examples():
        for n in range(9000):
            if n % 1000 == 0:
                client.learn("other", [1.0], 1.0)
            yield "c", [float(n)], float(n)

    client.define("c", learner="autostep")
    assert client.teach(examples()) == 9000 and client.stats("other")["examples"] == 9


def test_the_async_client_has_every_method_and_overlaps_calls(client):
    public = {name for name in dir(Client) if name[0] != "_"} - {"call_each"}
    assert public <= set(dir(AsyncClient))
    client.learn("c", [1.0], 2.0)
    answered = threading.Event()
    waiting = itertools.takewhile(lambda _: not answered.wait(30), [None])

    async def main():
        async with AsyncClient(client.endpoint) as remote:
            batch = asyncio.create_task(remote.teach(waiting))
            answers = await asyncio.gather(*(remote.predict("c", [1.0]) for _ in range(20)))
            assert not batch.done() and answers == [client.predict("c", [1.0])] * 20
            answered.set()
            assert await batch == 0
            with pytest.raises(AgentError, match="no concept"):
                await remote.predict("none", [1.0])

    asyncio.run(main())
