"""Learners by name. Each is loaded, and compiled, on first use."""

import pkgutil
from importlib import metadata

from agent.errors import AgentError, quote, suggest
from agent.learners.contract import Learner

GROUP = "manylayer.learners"  # The entry points through which other packages add theirs.

LEARNERS = {
    "auto": "agent.learners.auto.arbiter:Auto",
    "rule": "agent.learners.auto.rule.learner:Rule",
    "autostep": "agent.learners.linear:Autostep",
    "backprop": "agent.learners.backprop:Backprop",
    "features": "agent.learners.features:Features",
    "id3": "agent.learners.id3:Id3",
    "idbd": "agent.learners.linear:Idbd",
    "lms": "agent.learners.linear:Lms",
    "perceptron": "agent.learners.linear:Perceptron",
    "recurrent": "agent.learners.recurrent:Recurrent",
}

_added: dict[str, str] = {}


def names() -> list[str]:
    """The built-in learners, and then those of the installed packages."""
    _added.update({point.name: point.value for point in metadata.entry_points(group=GROUP)})
    return list(LEARNERS | _added)


def find(name: str) -> type[Learner]:
    if name not in LEARNERS and name not in _added and name not in (known := names()):
        hint = suggest(name, known) or f"; choose from {', '.join(known)}"
        raise AgentError("bad_request", f"there is no learner {quote(name)}{hint}")
    path = LEARNERS.get(name) or _added[name]
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        message = f"the learner {quote(name)} cannot be loaded from {path}: {error}"
        raise AgentError("bad_request", message) from error
