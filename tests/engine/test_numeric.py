"""The consensus on numbers, checked against simulated annotators whose truth is known."""

import numpy as np
import pytest

from ls_misc.engine.numeric import estimate
from ls_misc.engine.uncertainty import HARD_SHARES, prior, updated


def simulate(noise, n_tasks=2000, slips=0.0):
    """Truths with a standard deviation of 10, and everybody's vote on each."""
    rng = np.random.default_rng(0)
    truth = rng.normal(50, 10, n_tasks)
    votes = truth[:, None] + rng.normal(size=(n_tasks, len(noise))) * noise
    votes[rng.random(votes.shape) < slips] *= 100
    return truth, votes


def estimated(votes, **settings):
    tasks, annotators = np.indices(votes.shape).reshape(2, -1)
    return estimate(annotators, tasks, votes.ravel(), **{"resolution": 1e-6, **settings})


def error(values, truth):
    return np.abs(values - truth).mean()


def test_unequal_annotators_are_told_apart_and_the_median_is_beaten():
    noise = [1, 2, 8, 8, 15]
    truth, votes = simulate(noise)
    found = estimated(votes)
    assert found.noise == pytest.approx(noise, rel=0.35)
    assert error(found.values, truth) < 0.6 * error(np.median(votes, axis=1), truth)


@pytest.mark.parametrize("n_annotators", [2, 3, 5])
def test_among_equals_little_is_lost_to_the_mean(n_annotators):
    truth, votes = simulate([4] * n_annotators)
    assert error(estimated(votes).values, truth) < 1.08 * error(votes.mean(axis=1), truth)


def test_slips_of_the_decimal_point_count_for_almost_nothing():
    truth, votes = simulate([2] * 5, slips=0.03)
    assert np.quantile(np.abs(estimated(votes).values - truth), 0.99) < 3


@pytest.mark.parametrize("noise", [[3, 3], [5, 5, 5], [1, 2, 8, 8, 15], [4, 8, 16], [12] * 5])
def test_for_a_team_that_only_slips_confidence_is_the_chance_of_being_within_tolerance(noise):
    truth, votes = simulate(noise)
    found = estimated(votes)
    right = np.abs(found.values - truth) <= found.tolerance
    only_slips = updated(prior(), -1000 * np.abs(HARD_SHARES))
    doubts = found.uncertainty.revised(1 - found.confidence, only_slips)
    assert 1 - doubts.mean() == pytest.approx(right.mean(), abs=0.07)


@pytest.mark.parametrize("shared_noise", [0, 2])
def test_the_range_holds_the_errors_whether_or_not_a_task_misleads_everybody(shared_noise):
    truth, votes = simulate([3, 3, 3])
    found = estimated(votes + np.random.default_rng(1).normal(0, shared_noise, (len(truth), 1)))
    low, high = found.uncertainty.count_range(1 - found.confidence)
    assert low <= np.count_nonzero(np.abs(found.values - truth) > found.tolerance) <= high


def test_ground_truth_is_kept_and_tells_which_of_two_annotators_is_good():
    truth, votes = simulate([1, 10], n_tasks=200)
    gold = np.where(np.arange(200) < 30, truth, np.nan)
    found = estimated(votes, gold=gold)
    assert (found.values[:30] == truth[:30]).all()
    assert error(found.values[30:], truth[30:]) < 0.6 * error(estimated(votes).values, truth)


def test_a_change_of_units_changes_only_the_units():
    _, votes = simulate([1, 3, 6], n_tasks=100)
    metres, millimetres = estimated(votes), estimated(1000 * votes + 7, resolution=1e-3)
    assert millimetres.values == pytest.approx(1000 * metres.values + 7)
    assert millimetres.confidence == pytest.approx(metres.confidence)


def test_a_lone_vote_stands_and_is_less_certain_than_three_equal_ones():
    tasks, annotators = np.array([0, 1, 1, 1, 2, 2]), np.array([0, 0, 1, 2, 0, 1])
    found = estimate(annotators, tasks, np.array([5.0, 9, 9, 9, 1, 3]), resolution=1)
    assert found.values[:2].tolist() == [5, 9]
    assert found.confidence[0] < found.confidence[1]


def test_a_slip_by_one_of_two_like_annotators_is_a_tie_not_a_confident_guess():
    _, votes = simulate([2, 2, 2])
    tasks, annotators = np.indices(votes.shape).reshape(2, -1)
    votes[0, 0] += 40
    cast = (tasks > 0) | (annotators < 2)
    found = estimate(annotators[cast], tasks[cast], votes.ravel()[cast], resolution=1e-6)
    assert found.tied[0]
    assert found.confidence[0] < 0.6
    assert found.tied.mean() < 0.01
