import numpy as np

from ls_misc.engine.fusion.comparison import Comparison, pairs_within
from ls_misc.engine.quality.alpha import alpha_by_distance
from ls_misc.engine.quality.guessing import find_guessing
from ls_misc.engine.quality.references import References, TimedVotes


class Line:
    """Three votes on each task, as points on a line, with a record of the pairs measured."""

    def __init__(self, n_tasks):
        tasks, rows = np.repeat(np.arange(n_tasks), 3), np.arange(3 * n_tasks)
        self.points, self.measured = np.random.default_rng(1).random(len(tasks)), []
        self.votes = TimedVotes(rows % 3, tasks, rows, rows < 0, rows.astype(float))
        pairs = pairs_within(tasks)
        self.compared = Comparison(tasks, *pairs, self.distance(*pairs))

    def distance(self, left, right):
        self.measured += map(frozenset, zip(left.tolist(), right.tolist(), strict=True))
        return np.abs(self.points[left] - self.points[right])


def test_a_sample_of_pairs_has_the_distances_of_each():
    line = Line(4)
    left, right = np.random.default_rng(2).integers(12, size=(2, 300))
    found = line.compared.look_up(left, right, line.distance)
    assert found.tolist() == np.abs(line.points[left] - line.points[right]).tolist()


def test_the_pairs_of_one_task_are_not_measured_again():
    line = Line(1)
    References(line.votes, line.compared, line.distance)
    assert len(line.measured) == 3


def test_alpha_measures_each_pair_once():
    line = Line(3)
    alpha_by_distance(line.compared, line.distance)
    assert len(line.measured) == len(set(line.measured)) == 9 * 8 // 2


def test_records_too_short_to_show_guessing_need_no_sample():
    line = Line(20)
    assert find_guessing(line.votes, line.compared, line.distance) == []
    assert len(line.measured) == 60
