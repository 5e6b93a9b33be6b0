"""The listener's state in Prometheus's terms. The names are in users' dashboards: keep them."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ls_misc.listener.status import Projects

_COUNTERS = {
    "checks": "Times the project was compared with the server.",
    "runs": "Checks that found a change, and synced it.",
    "failures": "Checks that failed.",
}
# Name -> the field of the status that it shows, and its help.
_GAUGES = {
    "lag_seconds": ("lag_seconds", "Age of the oldest event that is not yet reflected."),
    "last_check_timestamp_seconds": ("last_check", "When the project was last up to date."),
    "last_run_duration_seconds": ("last_run_seconds", "How long the last run took."),
}


class StatusCollector(Collector):
    def __init__(self, projects: Projects) -> None:
        self._projects = projects

    def collect(self) -> Iterator[Metric]:
        statuses = {str(status.project): status for status in self._projects.status()}
        for name, text in _COUNTERS.items():
            counter = CounterMetricFamily(f"ls_misc_{name}", text, labels=["project"])
            for project, status in statuses.items():
                counter.add_metric([project], getattr(status, name))
            yield counter
        for name, (field, text) in _GAUGES.items():
            gauge = GaugeMetricFamily(f"ls_misc_{name}", text, labels=["project"])
            for project, status in statuses.items():
                gauge.add_metric([project], getattr(status, field) or 0)
            yield gauge
        failing = GaugeMetricFamily(
            "ls_misc_failing",
            "1 if the last check failed, or a write is refused.",
            labels=["project"],
        )
        writes = CounterMetricFamily(
            "ls_misc_prediction_writes", "Predictions written.", labels=["project", "kind"]
        )
        for project, status in statuses.items():
            failing.add_metric([project], int(status.state == "failing"))
            for kind in ("created", "updated", "removed"):
                writes.add_metric([project, kind], getattr(status, kind))
        yield from (failing, writes)
