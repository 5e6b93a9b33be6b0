import numpy as np
import pytest

from ls_misc.engine.data import Consensus, Votes, WarmStart
from ls_misc.errors import InputError


def test_votes_are_stored_by_task_and_then_annotator():
    votes = Votes([1, 0, 0], [1, 1, 0], [2, 0, 1])
    assert votes.shape == (2, 2, 3)
    assert [votes.tasks.tolist(), votes.annotators.tolist()] == [[0, 1, 1], [0, 0, 1]]
    assert votes.counts.tolist() == [[0, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (([], [], []), {}, "no votes"),
        (([0, 1], [0], [0]), {}, "one entry for each vote"),
        (([0, 0], [0, 0], [0, 1]), {}, "votes twice"),
        (([0], [0], [0.5]), {}, "labels must be a one-dimensional array of integers"),
        (([-1], [0], [0]), {}, "annotators must be indices"),
        (([0], [3], [0]), {"shape": (1, 2, 1)}, "tasks must be indices from 0 to 1"),
        (([0], [0], [0]), {"gold": [1]}, "gold must hold"),
    ],
)
def test_bad_votes_are_refused(columns, options, message):
    with pytest.raises(InputError, match=message):
        Votes(*columns, **options)


def test_agreements_count_the_tasks_with_equal_votes():
    votes = Votes([0, 1, 0, 1, 2], [0, 0, 1, 1, 1], [0, 0, 0, 1, 1])
    assert votes.agreements.toarray().tolist() == [[2, 1, 0], [1, 2, 1], [0, 1, 1]]


def test_rounding_error_does_not_decide_a_tie():
    consensus = Consensus(np.array([[0.5 - 1e-13, 0.5 + 1e-13], [0.4, 0.6]]))
    assert consensus.labels.tolist() == [0, 1]
    assert consensus.tied.tolist() == [True, False]


def test_a_warm_start_marks_new_rows_with_nan():
    saved = WarmStart(by_task={"x": np.array([[1.0], [2.0]])})
    moved = saved.reindex(np.array([1, -1, 0]), np.array([0]))
    np.testing.assert_array_equal(moved.by_task["x"], [[2], [np.nan], [1]])
