"""Everything that talks to an agent, through its public interface only."""

from agent import AgentError, Prediction, Predictions
from clients.client import Client

__all__ = ["AgentError", "Client", "Prediction", "Predictions"]
