"""`manylayer serve`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.wire import endpoints

State = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where the agent is kept. By default, in your data folder."),
]
Bind = Annotated[
    str | None,
    typer.Option(
        metavar="ENDPOINT",
        help="ipc://PATH or tcp://ADDRESS:PORT. By default, a socket private to you.",
    ),
]
Keys = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Encrypt, and admit only the keys that `keygen` listed here. Needed beyond loopback.",
    ),
]


def serve(state: State = None, bind: Bind = None, keys: Keys = None) -> None:
    """Run the agent as a daemon, until SIGINT or SIGTERM. It keeps all that it learns."""
    from agent.server import daemon

    daemon.serve(state or endpoints.state(), bind, keys)
