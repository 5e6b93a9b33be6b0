"""Ground truth wins on its own task, and helps to judge annotators, methods and confidence."""

import numpy as np
import pytest

from benchmarks.common.scores import calibration_error, reveal_gold
from benchmarks.common.simulate import REALISTIC
from benchmarks.confidence.calibration import careful_team, judged
from ls_misc.engine.auto import Auto
from ls_misc.engine.data import NO_GOLD, Votes
from tests.engine.auto.crowds import clique, dense, noisy, weights
from tests.simulate import simulate


def test_gold_wins_against_every_vote_and_without_any():
    given = simulate(60, 5, 3, votes_per_task=5, accuracy=1.0)
    gold = np.full(61, NO_GOLD)
    gold[[0, 60]] = (given.truth[0] + 1) % 3
    columns = given.votes.annotators, given.votes.tasks, given.votes.labels
    consensus = Auto().aggregate(Votes(*columns, shape=(5, 61, 3), gold=gold))
    np.testing.assert_array_equal(consensus.probabilities[[0, 60], gold[0]], 1)
    np.testing.assert_array_equal(consensus.labels[1:60], given.truth[1:])


def test_gold_sides_with_one_annotator_against_two_who_err_together():
    crowd = clique(shared_accuracy=0.65, others=[0.95], size=2)
    helped = reveal_gold(crowd, np.arange(50))
    consensus = Auto().aggregate(helped.votes)
    assert helped.error(consensus) < 10 < 25 < helped.error(Auto().aggregate(crowd.votes))
    assert weights(consensus)["gold-vote"] > 0.5
    assert "ground truth" in consensus.explanation.summary


def test_gold_tells_which_of_two_annotators_to_believe():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    crowd = dense([noisy(rng, truth, 0.6, 3), noisy(rng, truth, 0.95, 3)], truth)
    helped = reveal_gold(crowd, np.arange(20))
    assert helped.error(Auto().aggregate(helped.votes)) < 8


def test_gold_lowers_the_confidence_of_a_crowd_with_a_shared_blind_spot():
    crowd = clique(shared_accuracy=0.75, others=[], size=5)
    helped = reveal_gold(crowd, np.arange(50))
    before, after = (calibration_error(helped, Auto().aggregate(c.votes)) for c in (crowd, helped))
    assert after < before / 2


def test_gold_marked_only_on_mistakes_does_not_invert_the_annotators():
    crowd = simulate(1000, 5, 2, accuracy=0.85)
    unaided = Auto().aggregate(crowd.votes)
    helped = reveal_gold(crowd, np.flatnonzero(unaided.labels != crowd.truth)[:40])
    assert helped.error(Auto().aggregate(helped.votes)) < helped.error(unaided) + 3


def test_gold_of_one_class_does_not_pull_the_other_tasks_to_it():
    crowd = simulate(1000, 5, 3, accuracy=0.8)
    helped = reveal_gold(crowd, np.flatnonzero(crowd.truth == 0)[:50])
    unaided = helped.error(Auto().aggregate(crowd.votes))
    assert helped.error(Auto().aggregate(helped.votes)) < unaided + 2


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("marked", ["at random", "in doubt", "wrong"])
def test_a_careful_team_stays_right_and_calibrated_however_its_gold_is_picked(marked, size):
    crowd = careful_team(size, np.random.default_rng(0), n_classes=2, difficulty=REALISTIC)
    unaided = Auto().aggregate(crowd.votes)
    tasks = {
        "at random": np.arange(50),
        "in doubt": np.argsort(unaided.confidence)[:30],
        "wrong": np.flatnonzero(unaided.labels != crowd.truth)[:10],
    }
    helped = reveal_gold(crowd, tasks[marked])
    verdicts = judged(helped)
    assert 100 * (1 - verdicts.right.mean()) < helped.error(unaided) + 2
    assert verdicts.calibration_error < 0.05
