"""The daemon, over real sockets."""

import contextlib
import re
import resource
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from socket import AF_UNIX
from socket import socket as Socket

import msgpack
import numpy as np
import pytest
import zmq

from agent.wire import limits
from clients import AgentError, Client
from tests.daemons import COMMAND, ROOT, Daemon
from tests.limits import limited_to


@pytest.fixture
def connect(client):
    """Make bare sockets to the shared daemon."""
    with zmq.Context() as context:

        def connect(type):
            socket = context.socket(type)
            socket.linger, socket.rcvtimeo = 0, 30_000
            socket.connect(client.endpoint)
            sockets.append(socket)
            return socket

        sockets = []
        yield connect
        context.destroy()


def refused_to_serve(endpoint):
    with tempfile.TemporaryDirectory() as state:
        command = [*COMMAND, "serve", "--state", state, "--bind", endpoint]
        done = subprocess.run(command, cwd=ROOT, capture_output=True)
    assert done.returncode == 1 and b"Traceback" not in done.stderr
    return " ".join(done.stderr.decode().split())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_compiles_before_it_is_ready_and_stops_cleanly(folder, number):
    with Daemon(folder) as daemon:
        assert [line["event"] for line in daemon.log][-2:] == ["compiling kernels", "ready"]
        assert stat.S_IMODE((folder / "socket").stat().st_mode) == 0o600
        daemon.process.send_signal(number)
        assert daemon.process.wait(30) == 0
        assert not (folder / "socket").exists()


def test_a_second_daemon_is_refused_and_the_first_lives(client):
    assert "already serves" in refused_to_serve(client.endpoint)
    Path(client.endpoint.removeprefix("ipc://") + ".lock").unlink()
    assert "already serves" in refused_to_serve(client.endpoint)
    with Client(client.endpoint) as later:
        assert later.stats()["examples"] == 0


def test_it_binds_neither_the_network_nor_over_a_file(folder):
    assert "refusing" in refused_to_serve("tcp://0.0.0.0:*")
    (folder / "notes").write_text("keep")
    assert "no socket" in refused_to_serve(f"ipc://{folder}/notes")
    assert (folder / "notes").read_text() == "keep"


def test_on_tcp_it_raises_its_limit_on_files_and_probes_silent_peers(folder):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with limited_to(hard // 2):
        daemon = Daemon(folder, endpoint="tcp://127.0.0.1:*")
    with daemon, Client(daemon.endpoint) as client:
        assert client.teach([("c", [1.0], 2.0)]) == 1
        assert resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE) == (hard, hard)
        port = int(daemon.endpoint.rpartition(":")[2])
        keepalive = rf"0100007F:{port:04X} \S+ 01 \S+ 02:"  # Established, with that timer running.
        while not re.search(keepalive, Path("/proc/net/tcp").read_text()):
            time.sleep(0.01)


def test_connections_past_the_limit_are_turned_away(client, shared_daemon):
    client.learn("c", [1.0], 1.0)
    admitted = []
    with limited_to(200, shared_daemon.process.pid), contextlib.ExitStack() as stack:
        with pytest.raises(AgentError, match="all the connections") as caught:
            for _ in range(200):
                admitted.append(stack.enter_context(Client(client.endpoint)).stats())
        assert caught.value.code == "limit" and 90 < len(admitted) < 100
        for _ in range(300):  # These never shake hands.
            stack.enter_context(Socket(AF_UNIX)).connect_ex(client.endpoint.removeprefix("ipc://"))
            time.sleep(0.001)
        client.learn("c", [1.0], 1.0)
    with Client(client.endpoint) as later:
        assert later.stats("c")["examples"] == 2


def test_a_program_with_its_own_zeromq_sockets_can_have_many_clients(client):
    with zmq.Context.instance().socket(zmq.PAIR), contextlib.ExitStack() as stack:
        stack.enter_context(limited_to(resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        clients = [stack.enter_context(Client(client.endpoint)) for _ in range(350)]
        assert all(each.stats()["examples"] == 0 for each in clients)
        with limited_to(3), pytest.raises(AgentError, match="ulimit"):
            Client(client.endpoint)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (b"", "msgpack"),
        (b"\xc1", "msgpack"),
        (b"\x91" * 5000, "msgpack"),
        (msgpack.packb([1]), "map"),
        (msgpack.packb({"v": 2, "op": "stats"}), "'v'"),
        (msgpack.packb({"v": 1, "op": "lern"}), "'learn'"),
        (msgpack.packb({"v": 1, "op": "predict", "concept": "c"}), "field x"),
        (msgpack.packb({"v": 1, "op": "stats", "colour": 1}), "'colour'"),
        (bytes(limits.MESSAGE_BYTES + 1), "limit"),
    ],
    ids=range(9),
)
def test_every_bad_frame_gets_a_reply(connect, frame, cause):
    socket = connect(zmq.REQ)
    socket.send(frame)
    reply = msgpack.unpackb(socket.recv())
    assert not reply["ok"] and cause in reply["error"]["message"]


def test_idle_deaf_and_vanishing_clients_hold_nobody_up(client, connect):
    _idle, deaf, vanishing = (connect(zmq.DEALER) for _ in range(3))
    for _ in range(5000):
        deaf.send(msgpack.packb({"v": 1, "op": "stats"}))
    for _ in range(100):
        vanishing.send(msgpack.packb({"v": 1, "op": "learn", "concept": "v", "x": [1], "y": 1.0}))
    vanishing.close()
    assert client.teach([("c", [1.0], 1.0)] * 100) == 100
    assert all(msgpack.unpackb(deaf.recv())["ok"] for _ in range(5000))


def test_reads_are_served_inside_one_big_write(client, connect):
    X = np.random.default_rng(0).normal(size=(200_000, 5))
    array = {"dtype": "<f8", "shape": X.shape, "data": X.tobytes()}
    writer = connect(zmq.REQ)
    request = {"v": 1, "op": "learn_many", "concept": "c", "X": array, "y": X[:, 0].tolist()}
    writer.send(msgpack.packb(request))
    counts = set()
    while not writer.poll(0):
        counts.add(client.stats()["examples"])
    assert len(counts - {0, len(X)}) > 3


def test_many_clients_write_at_once(client):
    def write(name):
        with Client(client.endpoint) as own:
            own.teach((name, [float(n)], float(n)) for n in range(500))

    threads = [threading.Thread(target=write, args=(f"c{n % 4}",)) for n in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [stats["examples"] for stats in client.stats()["concepts"].values()] == [1000] * 4


def test_with_no_daemon_a_script_says_how_to_start_one_and_exits(folder):
    script = f"import clients; clients.Client('ipc://{folder}/none').stats()"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, timeout=25)
    assert b"manylayer serve" in done.stderr
    with pytest.raises(AgentError, match="no endpoint"):
        Client("localhost:5555")
