"""Join a Ray cluster, or start one that keeps to this machine."""

import contextlib
import logging
import os
import re
import socket
from collections.abc import Iterator
from typing import Any

from agent.wire.errors import AgentError, quote

CONNECT_SECONDS = 10
# Ray reads these as it is imported, and its processes inherit them.
_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps it to loopback.
    "RAY_AUTH_MODE": "token",  # Or this machine's other users could run code as ours.
    "RAY_worker_niceness": "0",
    # No setting stops its head from asking the clouds' metadata addresses, but it heeds a proxy.
    **dict.fromkeys(["http_proxy", "https_proxy"], "http://127.0.0.1:0"),
    **dict.fromkeys(["no_proxy", "NO_PROXY"], "127.0.0.1,localhost"),
}


@contextlib.contextmanager
def joined(address: str | None) -> Iterator[Any]:
    """Gives the module `ray`, connected. With no address, the cluster ends with the block."""
    local = address in (None, "local")
    os.environ.update({"RAY_USAGE_STATS_ENABLED": "0"} | (_LOCAL if local else {}))
    try:
        import ray
    except ImportError:
        message = "this needs Ray; install the extra: pip install 'manylayer[cluster]'"
        raise AgentError("bad_request", message) from None
    new = {"include_dashboard": False, "object_store_memory": 128 << 20} if local else {}
    try:
        if found := re.fullmatch(r"\[?([^/]+?)\]?:(\d+)", address or ""):
            # Ray itself would try for many minutes.
            socket.create_connection((found[1], int(found[2])), CONNECT_SECONDS).close()
        ray.init(address or "local", logging_level=logging.ERROR, **new)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        where = "here" if local else f"at {quote(address)}"
        raise AgentError("unreachable", f"cannot use Ray {where}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()
