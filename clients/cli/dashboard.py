"""`manylayer dashboard`: a live web page of the agent, and its metrics."""

import os
import re
import secrets
from typing import Annotated

import typer

from clients import Client
from clients.cli import output
from clients.cli.connection import connected
from clients.cli.output import AsJson, Mistake, say
from clients.dashboard.watcher import Watcher

PORT = 8471
TOKEN = "MANYLAYER_DASHBOARD_TOKEN"  # Not an option, since other users can read a command line.


@connected
def dashboard(
    client: Client,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="On 127.0.0.1. 0 takes a free one.")
    ] = PORT,
    as_json: AsJson = False,
) -> None:
    """Serve a live, read-only web page of the graph, and metrics for Prometheus.

    It prints its addresses, which hold a secret token, and runs until Ctrl-C. Set
    MANYLAYER_DASHBOARD_TOKEN to have the same token each time.
    """
    token = os.environ.get(TOKEN) or secrets.token_hex(16)
    if not re.fullmatch(r"[\w-]{16,256}", token, re.ASCII):
        raise Mistake(f"{TOKEN} must be 16 to 256 letters, digits, hyphens or underscores.")
    try:
        from clients.dashboard import server
    except ModuleNotFoundError as error:
        raise Mistake(f"{error}. Install the extra: pip install 'manylayer[dashboard]'") from None
    watcher = Watcher(client)
    watcher.greet()
    try:
        address = f"{server.start(watcher, port, token)}/{token}"
    except OSError as error:
        raise Mistake(f"port {port}: {error.strerror}. Choose another with --port.") from None
    if as_json:
        output.print_json({"page": f"{address}/", "metrics": f"{address}/metrics"})
    else:
        say(f"Dashboard: {address}/")
        say(f"Metrics:   {address}/metrics")
    watcher.run()
