"""`manylayer forget`: drop concepts."""

from typing import Annotated

import typer

from clients import Client
from clients.cli.connection import connected
from clients.cli.output import say


@connected
def forget(
    client: Client, concepts: Annotated[list[str], typer.Argument(metavar="CONCEPT...")]
) -> None:
    """Drop concepts for good. Those built on them keep the version that they read."""
    for concept in concepts:
        client.stats(concept)  # A misspelt name stops the command before anything is dropped.
    for concept in dict.fromkeys(concepts):
        client.forget(concept)
        say(f"Forgot {concept}")
