import numpy as np
import pytest

from ls_misc.engine.auto.method import Auto
from ls_misc.engine.data import NO_GOLD, Votes
from ls_misc.engine.patterns import Patterns


def test_tasks_share_a_pattern_if_the_same_people_gave_the_same_classes():
    # The second swaps the classes, the fourth has no vote, and the last is gold.
    tasks, labels = [0, 0, 1, 1, 2, 2, 4, 4], [0, 1, 1, 0, 0, 1, 0, 1]
    patterns = Patterns.of(Votes([0, 1] * 4, tasks, labels, gold=[NO_GOLD] * 4 + [1]))
    assert patterns.tasks.tolist() == [0, 1, 3, 4]
    assert patterns.repeats.tolist() == [2, 1, 1, 1]
    assert patterns.votes.gold.tolist() == [NO_GOLD] * 3 + [1]


@pytest.mark.parametrize("n_classes", [2, 5])
def test_auto_finds_the_same_by_patterns_as_by_tasks(n_classes, monkeypatch):
    rng, n_tasks = np.random.default_rng(3), 600
    annotators, tasks = np.nonzero(rng.random((5, n_tasks)) < 0.6)
    truth = rng.integers(n_classes, size=n_tasks)
    slips = rng.random(len(tasks)) < 0.05 + 0.1 * annotators
    labels = np.where(slips, rng.integers(n_classes, size=len(tasks)), truth[tasks])
    gold = np.where(np.arange(n_tasks) % 30, NO_GOLD, truth)
    votes = Votes(annotators, tasks, labels, shape=(5, n_tasks, n_classes), gold=gold)
    assert len(Patterns.of(votes).tasks) < n_tasks

    by_patterns = Auto().aggregate(votes)
    monkeypatch.setattr(Patterns, "of", Patterns.one_for_each_task)
    by_tasks = Auto().aggregate(votes)
    assert by_patterns.n_iter == by_tasks.n_iter
    assert by_patterns.probabilities == pytest.approx(by_tasks.probabilities, abs=1e-9)
