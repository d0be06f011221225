"""`manylayer events`: what has happened to the graph."""

import time
from typing import Annotated, Any

import typer

from clients import Client
from clients.cli import output
from clients.cli.connection import connected
from clients.cli.output import AsJson, Watch
from clients.words import EVENT_FIELDS, event_details


@connected
def events(
    client: Client,
    since: Annotated[int, typer.Option(min=0, metavar="SEQ", help="Only later events.")] = 0,
    concept: Annotated[str | None, typer.Option(metavar="NAME", help="Only its events.")] = None,
    watch: Watch = False,
    as_json: AsJson = False,
) -> None:
    """List what has happened: concepts that were created, grew, drifted or were mastered.

    With --json it prints one list, or with --watch too, one event a line.
    """
    first = True
    while first or watch:
        found = client.events(since)
        since = found[-1]["seq"] if found else since
        found = [event for event in found if concept in (None, event["concept"])]
        if as_json:
            for value in found if watch else [found]:
                output.print_json(value)
        elif found or first:
            _print(found, header=first)
        first = False
        time.sleep(output.WATCH_SECONDS if watch else 0)


def _print(found: list[dict[str, Any]], header: bool) -> None:
    rows = ([*map(event.get, EVENT_FIELDS), event_details(event)] for event in found)
    table = output.table([">seq", "event", "concept", ">example", "details"], rows)
    table.show_header = header
    for column, width in zip(table.columns, (6, 9, 20, 9), strict=False):
        column.min_width = width  # So that later rows line up under the first.
    output.show(table)
