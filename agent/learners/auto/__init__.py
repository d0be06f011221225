"""The default learner: a rule, a network, and an arbiter between them."""
