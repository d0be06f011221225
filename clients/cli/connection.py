"""The options with which every client command reaches its daemon."""

from typing import Annotated

import typer

from clients import Client
from clients.cli.options import options_of


def connect(
    endpoint: Annotated[
        str | None,
        typer.Option(
            envvar="MANYLAYER_ENDPOINT",
            metavar="URL",
            help="The daemon's ipc:// or tcp:// address, if not your private socket.",
        ),
    ] = None,
    timeout: Annotated[
        float,
        typer.Option(min=0.01, max=1e6, metavar="SECONDS", help="How long to wait for a reply."),
    ] = 120,
    key: Annotated[
        str | None,
        typer.Option(
            envvar="MANYLAYER_KEY", metavar="FILE", help="From `keygen`, if the daemon has keys."
        ),
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(envvar="MANYLAYER_AGENT", metavar="NAME", help="Which of a fleet's agents."),
    ] = None,
) -> Client:
    return Client(endpoint, timeout, key, agent)


connected = options_of(connect)
"""Gives a command these options, and their client as its first argument."""
