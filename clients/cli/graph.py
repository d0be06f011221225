"""`manylayer graph`: the layer graph."""

import json
from typing import Annotated, Literal

import typer

from clients import Client, snapshots
from clients.cli import output, pictures
from clients.cli.connection import connected
from clients.cli.output import AsJson
from clients.cli.svg import svg


@connected
def graph(
    client: Client,
    format: Annotated[
        Literal["text", "json", "dot", "svg"], typer.Option(help="dot is for Graphviz.")
    ] = "text",
    concept: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this concept and what it rests on.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what the agent knows, layer by layer, with each rule written out."""
    snapshot = client.snapshot()
    if concept is not None:
        client.stats(concept)  # For its refusal, which suggests close names.
        snapshot = snapshots.beneath(snapshot, concept)
    if as_json or format == "json":
        print(json.dumps(snapshot))
    elif format == "text":
        output.show(pictures.text(snapshot))
    else:
        print(svg(snapshot) if format == "svg" else pictures.dot(snapshot))
