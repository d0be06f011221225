"""Concepts, who reads whom, their metrics and events, and the picture of it all."""
