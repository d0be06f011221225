"""The options with which every client command reaches its daemon."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from clients import Client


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
) -> Client:
    return Client(endpoint, timeout)


def connected(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `connect`, and their client as its first argument."""
    options = inspect.signature(connect).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        with connect(**{name: given.pop(name) for name in options}) as client:
            command(client, **given)

    run.__signature__ = inspect.Signature([*own, *options.values()])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | connect.__annotations__
    return run
