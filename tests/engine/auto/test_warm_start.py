"""A warm fit repeats the last round of a cold one, until the votes have changed too much."""

import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.common.scores import reveal_gold
from ls_misc.engine.aggregators.dawid_skene import DawidSkene
from ls_misc.engine.auto import Auto
from ls_misc.engine.data import Votes, WarmStart
from tests.simulate import simulate

CROWD = simulate(1000, 8, 3, votes_per_task=4)
VOTES = CROWD.votes


@pytest.fixture(scope="module")
def cold():
    return Auto().aggregate(VOTES)


def was_warm(consensus):
    return consensus.n_iter == 1


def first_tasks(n_tasks):
    keep = VOTES.tasks < n_tasks
    return Votes(VOTES.annotators[keep], VOTES.tasks[keep], VOTES.labels[keep])


def grown(warm_start, old, new):
    """Line up a warm start with votes that have more, or fewer, tasks and annotators at the end."""
    annotators, tasks = (
        np.where(np.arange(now) < then, np.arange(now), -1)
        for then, now in zip(old.shape[:2], new.shape[:2], strict=True)
    )
    return warm_start.reindex(tasks, annotators)


@pytest.mark.parametrize(
    "votes",
    [VOTES, reveal_gold(CROWD, np.arange(30)).votes, simulate(300, 2000, 60).votes],
    ids=["plain", "gold", "no tables"],
)
def test_the_same_votes_give_the_same_result_through_json(votes):
    first = Auto().aggregate(votes)
    stored = replace(first.warm_start, notes=json.loads(json.dumps(first.warm_start.notes)))
    again = Auto().resume(votes, stored)
    assert again.warm_start is stored
    np.testing.assert_array_equal(again.probabilities, first.probabilities)
    assert again.explanation == first.explanation


def test_a_few_new_tasks_are_fitted_warm_and_barely_move_the_others(cold):
    before = Auto().aggregate(first_tasks(995))
    warm = Auto().resume(VOTES, grown(before.warm_start, first_tasks(995), VOTES))
    assert was_warm(warm)
    assert np.mean(warm.labels != cold.labels) < 0.005
    assert np.abs(warm.confidence[:995] - before.confidence).max() < 0.05


def test_a_new_annotator_counts_at_once(cold):
    task = cold.confidence.argmin()
    runner_up = cold.probabilities[task].argsort()[-2]
    columns = (VOTES.annotators, 8), (VOTES.tasks, task), (VOTES.labels, runner_up)
    votes = Votes(*(np.append(*column) for column in columns))
    warm = Auto().resume(votes, grown(cold.warm_start, VOTES, votes))
    assert was_warm(warm)
    assert warm.labels[task] == runner_up


def test_a_long_chain_chooses_again_and_stays_near_a_cold_fit(cold):
    votes, warm_fits = first_tasks(500), []
    fit = Auto().aggregate(votes)
    for n_tasks in range(504, 1001, 4):
        old, votes = votes, first_tasks(n_tasks)
        fit = Auto().resume(votes, grown(fit.warm_start, old, votes))
        warm_fits.append(was_warm(fit))
    assert 0.7 < np.mean(warm_fits) < 0.95
    assert np.mean(fit.labels != cold.labels) < 0.01


@pytest.mark.parametrize(
    "votes",
    [
        first_tasks(900),
        VOTES.select(VOTES.annotators != 0),
        Votes(VOTES.annotators, VOTES.tasks, np.where(VOTES.annotators == 0, 0, VOTES.labels)),
        Votes((VOTES.annotators + 1) % 9, VOTES.tasks, VOTES.labels),
        Votes(VOTES.annotators, VOTES.tasks, VOTES.labels, shape=(8, 1000, 4)),
        reveal_gold(CROWD, np.arange(1)).votes,
    ],
    ids=["tasks gone", "annotator gone", "votes edited", "reassigned", "new class", "first gold"],
)
def test_a_large_change_means_a_cold_fit(cold, votes):
    resumed = Auto().resume(votes, grown(cold.warm_start, VOTES, votes))
    assert not was_warm(resumed)
    np.testing.assert_array_equal(resumed.probabilities, Auto().aggregate(votes).probabilities)


def test_a_warm_start_that_is_not_ours_means_a_cold_fit(cold):
    ours = cold.warm_start
    for other in (
        WarmStart(),
        DawidSkene().aggregate(VOTES).warm_start,
        replace(ours, notes={**ours.notes, "layout": "auto-0"}),
        replace(ours, by_annotator={}),
        replace(ours, notes={"layout": ours.notes["layout"]}),
    ):
        resumed = Auto().resume(VOTES, other)
        assert not was_warm(resumed)
        np.testing.assert_array_equal(resumed.probabilities, cold.probabilities)
