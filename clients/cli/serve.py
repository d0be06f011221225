"""`manylayer serve`."""

from typing import Annotated

import typer

Bind = Annotated[
    str | None,
    typer.Option(
        metavar="ENDPOINT",
        help="ipc://PATH or tcp://127.0.0.1:PORT. By default, a socket private to you.",
    ),
]


def serve(bind: Bind = None) -> None:
    """Run the agent as a daemon, until SIGINT or SIGTERM."""
    from agent.server import daemon

    daemon.serve(bind)
