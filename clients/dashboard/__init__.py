"""A live, read-only web page of one agent, and its metrics for Prometheus.

One `watcher` asks the daemon. Every `page`, and `metrics`, shows the watcher's latest view, so more
readers cost the daemon nothing. `server` serves them.
"""
