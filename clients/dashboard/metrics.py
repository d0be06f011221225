"""The watcher's view, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge

from clients.dashboard.watcher import Watcher

OF_EACH_CONCEPT = {  # By the key in its stats.
    "examples": (Counter, "Examples learned."),
    "work": (Counter, "About how many multiplications learning has taken."),
    "error": (Gauge, "The share of wrong classes, or the mean absolute error, over all examples."),
    "recent_error": (Gauge, "The same, fading over about 1,000 examples."),
    "pending": (Gauge, "Predictions that wait for their labels."),
}


class Collector:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def collect(self) -> Iterator[Metric]:
        """While the daemon is away there is only `up`, so that no old value passes for new."""
        view, up = self._watcher.view, not self._watcher.trouble
        yield Gauge("manylayer_up", "Whether the daemon answers.", up)
        if not up:
            return
        yield Gauge("manylayer_concepts", "Concepts that the agent knows.", len(view.stats))
        for key, (kind, meaning) in OF_EACH_CONCEPT.items():
            family = kind(f"manylayer_{key}", meaning, labels=["concept"])
            for name, stats in view.stats.items():
                if stats[key] is not None:
                    family.add_metric([name], stats[key])
            yield family
        events = Counter("manylayer_events", "Events seen.", labels=["concept", "type"])
        for name, history in view.histories.items():
            for type, number in history.counts.items():
                events.add_metric([name, type], number)
        yield events
