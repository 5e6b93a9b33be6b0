"""The expected numbers of wrong and of missing regions, and how an audit corrects each."""

import numpy as np
import pytest

from benchmarks.regions.region_counts import simulated_projects, tallies
from ls_misc.decide.accuracy import ExpectedWrong
from tests.decide.test_accuracy import SPANS, spans
from tests.decide.test_audit import audit, sample_of

TASKS = range(1, 301)
SAMPLE = sample_of(100, TASKS)


def expected_wrong(truth=None):
    """Of three people who each miss a fifth of the spans at 0, 10 and 20."""
    seen = np.random.default_rng(0).random((len(TASKS), 3, 3)) < 0.8
    votes = {n: [spans(*(10 * np.flatnonzero(own)).tolist()) for own in seen[n - 1]] for n in TASKS}
    verdicts = dict.fromkeys(SAMPLE.tasks, truth) if truth else {}
    return ExpectedWrong.of(audit(SPANS, votes, verdicts, SAMPLE), "auto")


def test_regions_that_nobody_marked_raise_only_the_missing_count():
    found = expected_wrong(spans(0, 10, 20, 30))
    assert found.missing_regions_low < 210 < found.missing_regions_high < 300
    assert found.wrong_regions < 5


def test_regions_that_everybody_invented_raise_only_the_wrong_count():
    found = expected_wrong(spans(0, 10))
    assert found.wrong_regions == pytest.approx(found.regions - 600, rel=0.2)
    assert found.missing_regions < found.wrong_regions / 4


def test_an_audit_narrows_both_ranges():
    before, after = expected_wrong(), expected_wrong(spans(0, 10, 20))
    for count in ("wrong_regions", "missing_regions"):
        wide, narrow = (
            getattr(one, f"{count}_high") - getattr(one, f"{count}_low") for one in (before, after)
        )
        assert narrow < wide / 2


def test_a_careful_team_is_told_of_few_errors_without_an_audit():
    project = next(simulated_projects())
    for tally in tallies(project, n_audited=0):
        assert tally.said.low < tally.real < tally.said.high
        assert tally.said.expected < 2 * tally.real
