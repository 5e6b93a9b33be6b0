"""The limit of the default review tab."""

import numpy as np
import pytest

from ls_misc.decide.doubts import choose_limit
from ls_misc.settings import DOUBTFUL
from ls_misc.studio.plan import SCORE_TOLERANCE


def test_the_limit_lies_between_the_disputed_and_the_unanimous_tasks():
    limit = choose_limit([0.84] * 10 + [0.86] * 10 + [0.98] * 70 + [0.99] * 10)
    assert 0.86 + SCORE_TOLERANCE < limit < 0.98 - SCORE_TOLERANCE


def test_a_limit_among_near_certain_tasks_does_not_take_all_when_they_drift():
    scores = np.array([0.99] * 10 + [0.998] * 50)
    assert not (scores - 0.02 < choose_limit(scores)).any()


def test_settled_tasks_do_not_move_the_limit():
    scores = [0.85] * 5 + [0.95] * 20 + [0.97] * 20
    assert choose_limit([*scores, *[1.0] * 500]) == choose_limit(scores)


@pytest.mark.parametrize("scores", [[], [1.0], [0.95] * 9, [0.95] * 9 + [0.99], [0.3, 0.7, 0.75]])
def test_without_a_doubtful_minority_the_limit_is_the_lowest(scores):
    assert choose_limit(scores) == DOUBTFUL


@pytest.mark.parametrize("seed", range(20))
def test_some_tasks_and_at_most_half_are_listed_with_more_than_their_share_of_errors(seed):
    rng = np.random.default_rng(seed)
    scores = (1 - 0.2 * rng.beta(*rng.uniform(0.5, 5, 2), rng.integers(10, 3000))).round(4)
    listed = scores < choose_limit(scores)
    assert 0 < listed.mean() <= 0.5
    assert (1 - scores[listed]).sum() / (1 - scores).sum() > listed.mean()
