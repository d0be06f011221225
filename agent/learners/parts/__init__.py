"""Pieces that several learners are composed of."""
