"""Auto's confidence is the chance of being right, hedged as far as the votes call for it."""

import numpy as np
import pytest

from benchmarks.common.scores import calibration_error
from benchmarks.confidence.calibration import PROJECTS, careful_team, judged
from benchmarks.confidence.lone_votes import lone_votes
from ls_misc import aggregate
from ls_misc.engine.auto import Auto
from ls_misc.engine.auto.confidence import Hedge
from ls_misc.engine.data import Consensus
from tests.engine.auto.crowds import dense, noisy
from tests.simulate import simulate


@pytest.mark.parametrize("title", PROJECTS)
def test_a_careful_team_is_told_about_as_many_errors_as_it_makes(title):
    verdicts = PROJECTS[title][0](3, np.random.default_rng(0))
    assert verdicts.calibration_error < 0.06
    assert 0.4 < (1 - verdicts.confidence).sum() / (~verdicts.right).sum() < 3


@pytest.mark.parametrize("n_classes", [2, 5, 100])
def test_confidence_is_near_the_share_of_right_labels_in_a_mixed_team(n_classes):
    crowd = simulate(1500, 6, n_classes, votes_per_task=4)
    assert calibration_error(crowd, Auto().aggregate(crowd.votes)) < 0.1


@pytest.mark.parametrize("guessers", [0, 1])
def test_most_tasks_of_a_careful_team_are_sure_even_beside_a_guesser(guessers):
    verdicts = judged(careful_team(3, np.random.default_rng(0), 5, guessers=guessers))
    assert np.mean(verdicts.confidence > 0.9) > 0.9
    assert verdicts.calibration_error < 0.02


def test_errors_on_the_same_tasks_lower_the_confidence_and_scattered_ones_do_not():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    accuracies = 0.85, np.where(rng.random(2000) < 0.3, 0.55, 0.98)
    crowds = [dense([noisy(rng, truth, right) for _ in range(5)], truth) for right in accuracies]
    scattered, clustered = (Auto().aggregate(crowd.votes) for crowd in crowds)
    assert scattered.explanation.details["tempering"] > 0.85
    assert clustered.explanation.details["tempering"] < 0.6
    assert "same tasks" in clustered.explanation.summary
    assert "same tasks" not in scattered.explanation.summary
    assert clustered.confidence.mean() < scattered.confidence.mean() - 0.05


def test_a_hedge_keeps_labels_and_ties():
    raw = np.array([[1, 0, 0], [0.5, 0.5, 0], [0.4, 0.35, 0.25], [0.01, 0.48, 0.51]])
    hedged = Consensus(Hedge(tempering=0.5, doubt=0.1).apply(raw))
    np.testing.assert_array_equal(hedged.leaders, Consensus(raw).leaders)
    np.testing.assert_allclose(hedged.probabilities.sum(axis=1), 1)
    assert (hedged.confidence < raw.max(axis=1)).all()


@pytest.mark.parametrize("labels", ["x", "xy"])
def test_a_lone_vote_is_not_certain_though_nobody_has_ever_disagreed(labels):
    votes = [(task, who, labels[task % len(labels)]) for task in range(6) for who in "abc"]
    tasks = aggregate([*votes, ("lone", "a", "x")]).tasks
    assert tasks["lone"].confidence < min(tasks[0].confidence, 0.99)


@pytest.mark.parametrize(("accuracy", "n_honeypots"), [([0.95, 0.85, 0.6], 0), ([0.95, 0.6], 200)])
def test_a_lone_vote_is_as_sure_as_its_annotator_is_accurate(accuracy, n_honeypots):
    size = len(accuracy)
    crowd = simulate(6000, size, 3, votes_per_task=size, accuracy=accuracy, seed=0)
    who, confidence, _ = lone_votes(crowd, np.random.default_rng(0), 0.2, 2, n_honeypots)
    assert np.bincount(who, confidence) / np.bincount(who) == pytest.approx(accuracy, abs=0.06)
