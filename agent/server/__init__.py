"""The daemon: one ZeroMQ socket in front of an agent."""
