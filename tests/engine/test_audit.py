"""The draw, the interval and the correction of an audit."""

import numpy as np
import pytest
from scipy import stats

from ls_misc.engine.audit import accuracy, sampling_hashes, usable
from ls_misc.engine.uncertainty import Uncertainty

GRID = np.linspace(0, 1, 101)


def after_audit(confidence, stated, chances, seed=0):
    right = np.random.default_rng(seed).random(len(stated)) < chances
    belief = Uncertainty.usual(1 - stated).given(1 - stated, 1.0 * right, np.ones(len(stated)))
    doubts = 1 - np.asarray(confidence)
    return 1 - Uncertainty.usual(doubts).revised(doubts, belief)


def test_the_lots_are_those_of_splitmix64():
    drawn = sampling_hashes(np.array([1, 2]), 0).view(np.uint64)
    assert drawn.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_every_task_is_as_likely_to_be_drawn():
    drawn = [
        np.argsort(sampling_hashes(np.arange(500, 700), project))[:20] for project in range(1, 1001)
    ]
    assert stats.chisquare(np.bincount(np.concatenate(drawn))).pvalue > 0.01


@pytest.mark.parametrize(
    ("done", "size"),
    [
        ("x" * 20, 20),
        ("-x" + "x" * 17 + "-", 20),
        ("x" * 12 + "-xx-x---", 12),
        ("x" * 9 + "-" + "x" * 8 + "--", 0),
        ("xxx", 3),
        ("---", 0),
        ("", 0),
    ],
)
def test_a_part_counts_only_if_the_reviewer_cannot_have_picked_it(done, size):
    assert usable(np.array([mark == "x" for mark in done], bool)) == size


@pytest.mark.parametrize("right", [0, 1, 43, 50])
def test_the_interval_is_the_exact_one(right):
    expected = stats.binomtest(right, 50).proportion_ci()
    assert accuracy(1.0 * (np.arange(50) < right)) == pytest.approx((right / 50, *expected))


def test_the_interval_holds_whatever_the_skipped_tasks_would_show():
    credit = 1.0 * (np.arange(45) < 40)
    found = accuracy(credit, n_missing=5)
    assert found.low == pytest.approx(accuracy(np.r_[credit, np.zeros(5)]).low)
    assert found.high == pytest.approx(accuracy(np.r_[credit, np.ones(5)]).high)


def test_shared_mistakes_bring_down_even_a_certain_answer_as_the_audit_grows():
    small, large = (
        np.mean([after_audit([1.0], np.ones(n), 0.8, seed) for seed in range(20)]) for n in (5, 300)
    )
    assert large == pytest.approx(0.8, abs=0.02)
    assert large + 0.05 < small < 1


def test_too_modest_a_confidence_rises():
    found = [after_audit([0.7], np.full(200, 0.7), 0.95, seed) for seed in range(10)]
    assert np.mean(found) == pytest.approx(0.95, abs=0.04)


@pytest.mark.parametrize("size", [10, 50, 300])
def test_a_confidence_that_is_right_moves_little_and_in_no_one_direction(size):
    stated = np.random.default_rng(1).beta(8, 1, size)
    moves = [after_audit(stated, stated, stated, seed) - stated for seed in range(2, 32)]
    assert abs(np.mean(moves)) < 0.02
    assert np.abs(moves).mean() < 0.05


@pytest.mark.parametrize("chance", [0, 0.5, 1])
def test_the_order_of_the_answers_stays(chance):
    found = after_audit(GRID, GRID, chance)
    assert (np.diff(found) > 0).all()
    assert 0 <= found[0] < found[-1] <= 1
