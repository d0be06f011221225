"""The half of `auto` that grows its own features."""

from agent.learners.auto.network.network import Network

__all__ = ["Network"]
