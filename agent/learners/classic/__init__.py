"""The papers' learners, and the taxonomy's families."""
