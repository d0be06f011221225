"""`manylayer learners`: every learner, with its place in the taxonomy."""

from clients.cli import output
from clients.cli.output import AsJson

TRAITS = ("family", "guidance", "adapts", "structure", "stochastic")


def learners(as_json: AsJson = False) -> None:
    """List the learners that a concept can be defined with. It needs no daemon."""
    from agent.learners import registry

    rows = [
        {"learner": name} | {t: getattr(registry.LEARNERS.get(name), t, None) for t in TRAITS}
        for name in registry.names()
    ]
    if as_json:
        output.print_json(rows)
        return
    words: dict[object, str] = {True: "yes", False: "no"}
    rows.sort(key=lambda row: (row["family"] or "~").lower())
    cells = ([words.get(cell, cell) for cell in row.values()] for row in rows)
    output.show(output.table(["learner", *TRAITS], cells))
