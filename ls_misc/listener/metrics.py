"""The listener's state as Prometheus metrics. The names are in users' dashboards: keep them."""

import hashlib
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ls_misc.listener.status import Projects
from ls_misc.wording import shortened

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
# Each value of a label is a series that Prometheus keeps, and a crowd has thousands of members.
MAX_QUESTIONS, MAX_ANNOTATORS, LONGEST_LABEL = 20, 50, 64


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
            gauge = _gauge(name, text)
            for project, status in statuses.items():
                gauge.add_metric([project], getattr(status, field) or 0)
            yield gauge
        failing = _gauge("failing", "1 if the last check failed, or a write is refused.")
        writes = CounterMetricFamily(
            "ls_misc_prediction_writes", "Predictions written.", labels=["project", "kind"]
        )
        for project, status in statuses.items():
            failing.add_metric([project], int(status.state == "failing"))
            for kind in ("created", "updated", "removed"):
                writes.add_metric([project, kind], getattr(status, kind))
        yield from (failing, writes)


class QualityCollector(Collector):
    """Collects the figures. An undefined one has no series, since 0 would read as a bad value."""

    def __init__(self, projects: Projects) -> None:
        self._projects = projects

    def collect(self) -> Iterator[Metric]:
        errors = _gauge("expected_errors", "Consensus labels likely to be wrong.")
        low = _gauge("expected_errors_low", "The low end of the range of expected_errors.")
        high = _gauge("expected_errors_high", "The high end of the range of expected_errors.")
        doubt = _gauge("tasks_in_doubt", "Tasks that could do with a second look.")
        agreement = _gauge("agreement", "Krippendorff's alpha, or F1 on regions.", "question")
        accuracy = _gauge(
            "annotator_accuracy", "Accuracy, or F1 on regions.", "question", "annotator", "name"
        )
        for figures in self._projects.figures():
            project = str(figures.project)
            doubt.add_metric([project], figures.doubtful)
            for gauge, value in (
                (errors, figures.expected_errors),
                (low, figures.expected_errors_low),
                (high, figures.expected_errors_high),
            ):
                if value is not None:
                    gauge.add_metric([project], value)
            for question in figures.questions[:MAX_QUESTIONS]:
                labels = [project, _label(question.name)]
                if question.agreement is not None:
                    agreement.add_metric(labels, question.agreement)
                for one in question.annotators[:MAX_ANNOTATORS]:
                    if one.accuracy is not None:
                        accuracy.add_metric(
                            [*labels, _label(one.id), _label(one.name)], one.accuracy
                        )
        yield from (agreement, errors, low, high, doubt, accuracy)


def _gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"ls_misc_{name}", text, labels=["project", *labels])


def _label(text: str) -> str:
    """Shorten a label and keep it unique, since Prometheus refuses a scrape with duplicates."""
    data = text.encode(errors="backslashreplace")
    if len(text := data.decode()) <= LONGEST_LABEL:
        return text
    return shortened(text, LONGEST_LABEL - 8) + hashlib.sha256(data).hexdigest()[:8]
