"""Where the daemon and its clients find each other."""

import os
from pathlib import Path

import platformdirs

NO_ROOM = 500  # The status with which a daemon that is full ends a handshake.


def home() -> Path:
    """The user's own folder for manylayer."""
    return platformdirs.user_data_path("manylayer")


def state() -> Path:
    """The state folder of a daemon that is given none."""
    return home() / "state"


def absolute(endpoint: str) -> str:
    """The same endpoint for a process in another folder."""
    path = endpoint.removeprefix("ipc://")
    return endpoint if path == endpoint or path[:1] in "@*" else f"ipc://{Path(path).absolute()}"


def resolve(endpoint: str | None) -> str:
    """The endpoint given, else MANYLAYER_ENDPOINT, else the user's private socket."""
    return endpoint or os.environ.get("MANYLAYER_ENDPOINT") or f"ipc://{home() / 'socket'}"
