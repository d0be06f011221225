"""`manylayer fleet`, and its `status`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.wire import endpoints
from clients import Client
from clients.cli import output
from clients.cli.connection import connected
from clients.cli.output import AsJson, say
from clients.cli.serve import Bind, Keys
from clients.words import count

fleet = typer.Typer(rich_markup_mode=None)


@fleet.callback(invoke_without_command=True)
def serve(
    context: typer.Context,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Shared by all nodes. By default, in your data folder."),
    ] = None,
    bind: Bind = None,
    keys: Keys = None,
    address: Annotated[
        str | None,
        typer.Option(metavar="RAY_ADDRESS", help="A cluster to join. By default, a local one."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=10_000, metavar="N", help="By default, one a core.")
    ] = None,
    idle: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="After which an agent is unloaded.")
    ] = 300,
) -> None:
    """Host many named agents on Ray, until SIGINT or SIGTERM. It needs the extra `cluster`."""
    if not context.invoked_subcommand:
        from agent.fleet import front

        front.serve(state or endpoints.home() / "fleet", bind, keys, address, workers, idle)


@fleet.command()
@connected
def status(client: Client, as_json: AsJson = False) -> None:
    """List a fleet's agents, their nodes, and the examples that each learns a second."""
    found = client.agents()
    if as_json:
        output.print_json(found)
        return
    nodes = [
        f"{worker['node'][:8]} on {worker['machine']}" if worker["node"] else "restarting"
        for worker in found["workers"]
    ]
    rows = (
        (a["agent"], a["worker"], nodes[a["worker"]], "unloaded")
        if a["rate"] is None
        else (a["agent"], a["worker"], nodes[a["worker"]], f"{a['rate']:,.0f}")
        for a in found["agents"]
    )
    output.show(output.table(["agent", ">worker", "node", ">examples a second"], rows))
    say(f"{count(len(found['agents']), 'agent')} on {count(len(nodes), 'worker')}")
