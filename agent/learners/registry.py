"""Learners by name. Each is loaded, and compiled, on first use."""

import pkgutil

from agent.errors import AgentError, quote, suggest
from agent.learners.contract import Learner

LEARNERS = {
    "auto": "agent.learners.auto.arbiter:Auto",
    "rule": "agent.learners.auto.rule.learner:Rule",
    "autostep": "agent.learners.autostep:Autostep",
}


def find(name: str) -> type[Learner]:
    if name not in LEARNERS:
        hint = suggest(name, LEARNERS) or f"; choose from {', '.join(LEARNERS)}"
        raise AgentError("bad_request", f"there is no learner {quote(name)}{hint}")
    return pkgutil.resolve_name(LEARNERS[name])
