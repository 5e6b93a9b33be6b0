"""The metrics on quality."""

from dataclasses import replace
from types import SimpleNamespace

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from ls_misc.listener import metrics
from ls_misc.listener.figures import AnnotatorFigures, QuestionFigures
from tests.listener.test_alerts import FIGURES


def scrape(*figures):
    registry = CollectorRegistry()
    registry.register(metrics.QualityCollector(SimpleNamespace(figures=lambda: figures)))
    families = text_string_to_metric_families(generate_latest(registry).decode())
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def test_what_is_undefined_has_no_series():
    people = [AnnotatorFigures("7", "Annotator 7", 50, 0.9), AnnotatorFigures("8", "New", 2, None)]
    questions = [QuestionFigures("pet", "alpha", 0.6, people), QuestionFigures("q", "f1", None, [])]
    empty = replace(FIGURES, project=4, questions=[], expected_errors=None, doubtful=0)
    full = replace(FIGURES, questions=questions, expected_errors_low=0.0, expected_errors_high=7.0)
    assert scrape(full, empty) == {
        ("ls_misc_agreement", "3", "pet"): 0.6,
        ("ls_misc_expected_errors", "3"): 2.5,
        ("ls_misc_expected_errors_low", "3"): 0,
        ("ls_misc_expected_errors_high", "3"): 7,
        ("ls_misc_tasks_in_doubt", "3"): 4,
        ("ls_misc_tasks_in_doubt", "4"): 0,
        ("ls_misc_annotator_accuracy", "7", "Annotator 7", "3", "pet"): 0.9,
    }


def test_labels_are_bounded_and_stay_apart():
    long = '"\n\\\ud83d' + "x" * 500
    people = [AnnotatorFigures(str(n), long, 50, 0.9) for n in range(300)]
    questions = [QuestionFigures(f"{long}{n}", "alpha", 0.6, people) for n in range(40)]
    found = scrape(replace(FIGURES, questions=questions))
    assert len(found) == 2 + metrics.MAX_QUESTIONS * (1 + metrics.MAX_ANNOTATORS)
    assert max(len(label) for series in found for label in series) == metrics.LONGEST_LABEL
