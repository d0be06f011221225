"""Bind the socket, where only the right people can reach it."""

import contextlib
import fcntl
import ipaddress
import os
from collections.abc import Iterator
from pathlib import Path
from socket import AF_UNIX
from socket import socket as Socket

import zmq

from agent.wire.errors import AgentError, quote


@contextlib.contextmanager
def bound(socket: zmq.Socket, endpoint: str) -> Iterator[str]:
    """Bind for the length of the block, and give the endpoint with any wildcard port filled in."""
    transport, _, address = endpoint.partition("://")
    with contextlib.ExitStack() as stack:
        try:
            if transport == "ipc" and address and address[0] not in "@*":
                stack.enter_context(_claimed(Path(address)))
            elif transport == "tcp":
                endpoint = f"tcp://{_permitted(address, keyed=bool(socket.curve_server))}"
                socket.ipv6 = address.startswith("[")
            else:
                message = f"cannot bind {quote(endpoint)}; use ipc://PATH or tcp://127.0.0.1:PORT"
                raise AgentError("bad_request", message)
            umask = os.umask(0o177)  # An ipc socket takes its mode from this.
            try:
                socket.bind(endpoint)
            finally:
                os.umask(umask)
        except (zmq.ZMQError, OSError) as error:
            raise AgentError("conflict", f"cannot bind {endpoint}: {error.strerror}") from None
        yield socket.getsockopt_string(zmq.LAST_ENDPOINT)


def _permitted(address: str, keyed: bool) -> str:
    """Without keys, only loopback is."""
    host, _, port = address.rpartition(":")
    host = "127.0.0.1" if host == "localhost" else host
    with contextlib.suppress(ValueError):
        if keyed or ipaddress.ip_address(host.strip("[]")).is_loopback:
            return f"{host}:{port}"
    message = f"refusing to bind tcp://{address}: anyone who reaches it could use the agent"
    raise AgentError("denied", f"{message}. Run `manylayer keygen`, and serve with --keys")


@contextlib.contextmanager
def _claimed(path: Path) -> Iterator[None]:
    """Lock an ipc path first: ZeroMQ would take over a live socket, or destroy a file there."""
    if len(bytes(path)) > zmq.IPC_PATH_MAX_LEN:
        message = f"the socket's path {path} is over {zmq.IPC_PATH_MAX_LEN} bytes"
        raise AgentError("limit", f"{message}; bind a shorter one")
    if path.exists() and not path.is_socket():
        raise AgentError("conflict", f"{path} exists and is no socket; bind another path")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    flags = os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW
    with os.fdopen(os.open(f"{path}.lock", flags, 0o600)) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            taken = _is_answering(path)  # As it may be if that lock's file was removed.
        except BlockingIOError:
            taken = True
        if taken:
            message = f"a daemon already serves ipc://{path}; stop it, or bind another endpoint"
            raise AgentError("conflict", message)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _is_answering(path: Path) -> bool:
    with Socket(AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) == 0
