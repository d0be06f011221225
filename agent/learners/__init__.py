"""The learners. `contract` says what one is, and `registry` finds them by name."""
