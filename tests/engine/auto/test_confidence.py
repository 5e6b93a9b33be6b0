"""Auto's confidence is the chance of being right, and its range allows for what votes hide."""

import numpy as np
import pytest

from benchmarks.common.scores import calibration_error, reveal_gold
from benchmarks.common.simulate import REALISTIC
from benchmarks.confidence.calibration import PROJECTS, careful_team, judged
from benchmarks.confidence.expected_wrong import score
from benchmarks.confidence.lone_votes import lone_votes
from ls_misc import aggregate
from ls_misc.engine.auto import Auto
from ls_misc.engine.auto.confidence import calibrated
from ls_misc.engine.data import Consensus
from ls_misc.engine.uncertainty import HARD_SHARES, MISLED_SHARES, updated
from tests.engine.auto.crowds import dense, noisy
from tests.simulate import simulate


@pytest.mark.parametrize("title", PROJECTS)
def test_a_careful_team_is_told_about_as_many_errors_as_it_makes(title):
    verdicts = PROJECTS[title][0](3, np.random.default_rng(0), difficulty=REALISTIC)
    # The misses on the options of a multiple choice add up.
    assert verdicts.calibration_error < (0.08 if "options" in title else 0.06)
    assert 0.4 < (1 - verdicts.confidence).sum() / (~verdicts.right).sum() < 3


@pytest.mark.parametrize("difficulty", [0, REALISTIC])
@pytest.mark.parametrize("size", [2, 3, 5])
def test_the_range_holds_the_errors_of_a_team_whether_or_not_its_tasks_are_hard(size, difficulty):
    rng = np.random.default_rng(0)
    teams = [careful_team(size, rng, n_classes, difficulty=difficulty) for n_classes in (2, 4, 9)]
    assert all(score(team).is_held for team in teams)


def test_gold_narrows_the_range():
    team = careful_team(3, np.random.default_rng(0), 3, difficulty=REALISTIC)
    unaided, helped = score(team), score(reveal_gold(team, np.arange(200)))
    assert helped.is_held
    assert helped.width < 0.6 * unaided.width


@pytest.mark.parametrize("n_classes", [2, 5, 100])
def test_confidence_is_near_the_share_of_right_labels_in_a_mixed_team(n_classes):
    crowd = simulate(1500, 6, n_classes, votes_per_task=4)
    assert calibration_error(crowd, Auto().aggregate(crowd.votes)) < 0.1


@pytest.mark.parametrize("guessers", [0, 1])
def test_five_votes_show_that_a_careful_team_only_slips_even_beside_a_guesser(guessers):
    verdicts = judged(careful_team(5, np.random.default_rng(0), 5, guessers=guessers))
    assert np.mean(verdicts.confidence > 0.9) > 0.85
    assert verdicts.calibration_error < 0.05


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


@pytest.mark.parametrize("n_annotators", [2, 5])
def test_people_who_always_agree_are_not_said_to_err_together(n_annotators):
    votes = [(task, who, "ab"[task]) for task in range(2) for who in range(n_annotators)]
    assert "same tasks" not in str(aggregate(votes))


@pytest.mark.parametrize(("hard", "misled"), [(0, 0), (0.5, 0), (1, 0.1), (2.4, 0.8)])
def test_no_belief_changes_a_label_or_a_tie(hard, misled):
    rng = np.random.default_rng(0)
    raw = np.array([[1, 0, 0], [0.5, 0.5, 0], [0.4, 0.35, 0.25], [0.01, 0.48, 0.51]] * 100)
    distance = abs(HARD_SHARES - hard) + abs(MISLED_SHARES - misled)
    belief = updated(np.ones(len(distance)), -1000 * distance)
    found, _ = calibrated(raw, rng.dirichlet([1, 1, 1], len(raw)), belief)
    np.testing.assert_array_equal(Consensus(found).leaders, Consensus(raw).leaders)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert found.min() >= 0


def test_a_few_unanimous_tasks_are_likely_but_not_certain():
    tasks = aggregate([(task, who, "xy"[task % 2]) for task in range(4) for who in "ab"]).tasks
    assert all(0.8 < result.confidence < 0.99 for result in tasks.values())


@pytest.mark.parametrize("labels", ["x", "xy"])
def test_a_lone_vote_is_not_certain_though_nobody_has_ever_disagreed(labels):
    votes = [(task, who, labels[task % len(labels)]) for task in range(6) for who in "abc"]
    tasks = aggregate([*votes, ("lone", "a", "x")]).tasks
    assert tasks["lone"].confidence < min(tasks[0].confidence, 0.99)


def test_without_gold_lone_votes_follow_their_annotators_and_are_right_on_average():
    crowd = simulate(6000, 3, 3, accuracy=[0.95, 0.85, 0.6], difficulty=REALISTIC)
    who, confidence, right = lone_votes(crowd, np.random.default_rng(0), 0.2, 2)
    best, middle, worst = np.bincount(who, confidence) / np.bincount(who)
    assert min(best, middle) > worst + 0.1
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.06)


def test_with_honeypots_a_lone_vote_is_as_sure_as_its_annotator_is_accurate():
    accuracy = [0.95, 0.6]
    crowd = simulate(6000, 2, 3, votes_per_task=2, accuracy=accuracy, seed=0)
    who, confidence, _ = lone_votes(crowd, np.random.default_rng(0), 0.2, 2, 200)
    assert np.bincount(who, confidence) / np.bincount(who) == pytest.approx(accuracy, abs=0.06)
