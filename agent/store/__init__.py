"""Durable state: a checkpoint and the journal of writes since, in one SQLite file."""
