"""Measurements that rewrite their tables in the docs. See `python -m benchmarks --help`."""
